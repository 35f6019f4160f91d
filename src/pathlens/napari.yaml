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
  readers:
    - command: napari-pathlens.get_reader
      filename_patterns: ["*.h5ad", "*.h5", "*.mtx", "*.mtx.gz", "*.tsv", "*.tsv.gz"]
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
