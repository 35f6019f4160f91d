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
    - id: napari-pathlens.domains
      title: Find domains and map pathways
      python_name: pathlens.gui.docks.domains.dock:DomainsDock
    - id: napari-pathlens.inspector
      title: Inspect a spot
      python_name: pathlens.gui.docks.inspector.dock:Inspector
    - id: napari-pathlens.statistics
      title: Test and map pathways
      python_name: pathlens.gui.docks.stats.dock:StatisticsDock
    - id: napari-pathlens.subtype
      title: Map pancreatic cancer subtype
      python_name: pathlens.gui.docks.subtype.dock:SubtypeDock
    - id: napari-pathlens.review
      title: Annotate, compare and export
      python_name: pathlens.gui.docks.review.dock:ReviewDock
    - id: napari-pathlens.cohort
      title: Analyse and review a cohort
      python_name: pathlens.gui.docks.cohort.dock:CohortDock
    - id: napari-pathlens.write_h5ad
      title: Save the result
      python_name: pathlens.gui.writer:write_h5ad
    - id: napari-pathlens.write_html
      title: Save the report
      python_name: pathlens.gui.writer:write_html
    - id: napari-pathlens.write_geojson
      title: Save the regions for QuPath
      python_name: pathlens.gui.writer:write_geojson
    - id: napari-pathlens.write_csv
      title: Save the table of spots
      python_name: pathlens.gui.writer:write_csv
    - id: napari-pathlens.write_loupe
      title: Save the categories for Loupe
      python_name: pathlens.gui.writer:write_loupe
    - id: napari-pathlens.write_png
      title: Save the PNG figure
      python_name: pathlens.gui.writer:write_png
    - id: napari-pathlens.write_svg
      title: Save the SVG figure
      python_name: pathlens.gui.writer:write_svg
    - id: napari-pathlens.write_pdf
      title: Save the PDF figure
      python_name: pathlens.gui.writer:write_pdf
    - id: napari-pathlens.write_ome
      title: Save the label images
      python_name: pathlens.gui.writer:write_ome
    - id: napari-pathlens.write_zarr
      title: Save the SpatialData store
      python_name: pathlens.gui.writer:write_zarr
  readers:
    - command: napari-pathlens.get_reader
      # napari reads TIFF too, so it asks which plugin should. PNG and JPEG are left to it.
      filename_patterns: [
        "*.h5ad", "*.h5", "*.hdf5", "*.mtx", "*.mtx.gz", "*.tsv", "*.tsv.gz",
        "*.h5.gz", "*.h5ad.gz", "*.zarr", "*.zip", "*.tar", "*.tar.gz", "*.tgz",
        # Slides, as in utils/slide_formats.py.
        "*.svs", "*.ndpi", "*.mrxs", "*.scn", "*.vms", "*.vmu", "*.bif", "*.svslide", "*.czi",
        "*.avs", "*.qptiff", "*.dcm", "*.dicom", "*.tif", "*.tiff", "*.btf", "*.tf2", "*.tf8",
        # Those that are refused with the way to convert them.
        "*.vsi", "*.ets", "*.ndpis", "*.afi", "*.isyntax", "*.i2syntax", "*.kfb", "*.kfbf",
        "*.mds", "*.mdsx", "*.sdpc", "*.tmap", "*.nd2", "*.lif", "*.zvi", "*.oib", "*.oif", "*.oir",
        # DICOM without a suffix, such as IM_0001, DCM_0 or 1.2.840.7. "*" would claim every file.
        "*[0-9._-][0-9]",
      ]
      accepts_directories: true
  # napari puts the writers that take the most kinds of layer last, so ours displace no other.
  writers:
    - command: napari-pathlens.write_h5ad
      display_name: result
      layer_types: &any ["image*", "labels*", "points*", "shapes*", "vectors*", "surface*", "tracks*"]
      filename_extensions: [".h5ad"]
    - command: napari-pathlens.write_html
      display_name: report
      layer_types: *any
      filename_extensions: [".html"]
    - command: napari-pathlens.write_geojson
      display_name: regions for QuPath
      layer_types: *any
      filename_extensions: [".geojson"]
    - command: napari-pathlens.write_csv
      display_name: table of spots
      layer_types: *any
      filename_extensions: [".csv"]
    - command: napari-pathlens.write_loupe
      display_name: categories for Loupe
      layer_types: *any
      filename_extensions: [".csv"]
    - command: napari-pathlens.write_png
      display_name: PNG figure
      layer_types: *any
      filename_extensions: [".png"]
    - command: napari-pathlens.write_svg
      display_name: SVG figure
      layer_types: *any
      filename_extensions: [".svg"]
    - command: napari-pathlens.write_pdf
      display_name: PDF figure
      layer_types: *any
      filename_extensions: [".pdf"]
    - command: napari-pathlens.write_ome
      display_name: label images
      layer_types: *any
      filename_extensions: [".ome.tif", ".ome.tiff"]
    - command: napari-pathlens.write_zarr
      display_name: SpatialData store
      layer_types: *any
      filename_extensions: [".zarr"]
  sample_data:
    - key: demo
      display_name: Breast cancer section (Visium)
      command: napari-pathlens.demo
  widgets:
    - command: napari-pathlens.domains
      display_name: Domains
      tabify: true
    - command: napari-pathlens.inspector
      display_name: Spot inspector
      default_dock_area: bottom
    - command: napari-pathlens.statistics
      display_name: Statistics
      tabify: true
    - command: napari-pathlens.subtype
      display_name: Subtype
      tabify: true
    - command: napari-pathlens.review
      display_name: Review
      tabify: true
    - command: napari-pathlens.cohort
      display_name: Cohort
      tabify: true
