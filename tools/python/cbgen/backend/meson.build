foreach file : [
  '__init__.py', '_arithmetic.py', '_constants.py', '_cuda.py', '_eligible.py', '_expressions.py', '_indices.py',
  '_kernels.py', '_layouts.py', '_log.py', '_operations.py', '_pointwise.py', '_prepare.py', '_recipes.py',
  '_regions.py', '_rules.py', '_runtime.py', '_sides.py', '_stages.py', '_values.py', '_views.py', '_windows.py',
  'steps.cuh',
]
  python_package += fs.copyfile(file, install_dir: package_folder / 'backend', kwargs: in_wheel)
endforeach
