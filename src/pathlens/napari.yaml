name: napari-pathlens
display_name: PathLens
categories: ["Segmentation", "Visualization", "IO"]
contributions:
  commands:
    - id: napari-pathlens.get_reader
      title: Open a spatial transcriptomics section
      python_name: pathlens.gui.reader:get_reader
    - id: napari-pathlens.demo
      title: Open the demo section
      python_name: pathlens.gui.reader:demo_layers
    - id: napari-pathlens.main_dock
      title: Find domains and map pathways
      python_name: pathlens.gui.main_dock:MainDock
    - id: napari-pathlens.inspector
      title: Inspect a spot
      python_name: pathlens.gui.inspector:Inspector
    - id: napari-pathlens.statistics
      title: Test and map pathways
      python_name: pathlens.gui.stats.dock:StatisticsDock
    - id: napari-pathlens.subtype
      title: Map pancreatic cancer subtype
      python_name: pathlens.gui.subtype.dock:SubtypeDock
    - id: napari-pathlens.review
      title: Annotate, compare and export
      python_name: pathlens.gui.review.dock:ReviewDock
    - id: napari-pathlens.cohort
      title: Analyse and review a cohort
      python_name: pathlens.gui.cohort_dock:CohortDock
  readers:
    - command: napari-pathlens.get_reader
      # napari reads TIFF too, so it asks which plugin should. PNG and JPEG are left to it.
      filename_patterns: [
        "*.h5ad", "*.h5", "*.hdf5", "*.mtx", "*.mtx.gz", "*.tsv", "*.tsv.gz",
        "*.svs", "*.ndpi", "*.mrxs", "*.scn", "*.vms", "*.vmu", "*.bif", "*.svslide", "*.dcm",
        "*.czi", "*.avs", "*.tif", "*.tiff", "*.btf", "*.tf2", "*.tf8",
      ]
      accepts_directories: true
  sample_data:
    - key: demo
      display_name: Breast cancer section (Visium)
      command: napari-pathlens.demo
  widgets:
    - command: napari-pathlens.main_dock
      display_name: Domains
    - command: napari-pathlens.inspector
      display_name: Spot inspector
      default_dock_area: bottom
    - command: napari-pathlens.statistics
      display_name: Statistics
    - command: napari-pathlens.subtype
      display_name: Subtype
    - command: napari-pathlens.review
      display_name: Review
    - command: napari-pathlens.cohort
      display_name: Cohort
