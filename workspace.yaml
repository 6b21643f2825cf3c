load_from:
  - python_module:
      module_name: heart_assets.definitions
      location_name: heart_assets.definitions
