package_folder = python.get_install_dir() / 'cbgen'
# An ordinary `meson install` leaves the package to pip.
in_wheel = {'install': get_option('wheel'), 'install_tag': 'python-runtime'}

foreach file : [
  '__init__.py', '__main__.py', '_arrays.py', '_convolve.py', '_cosine.py', '_cupy.py', '_devices.py', '_dispatch.py',
  '_distributed.py', '_exact.py', '_foreign.py', '_fourier.py', '_frames.py', '_gradients.py', '_hadamard.py',
  '_limbs.py', '_operators.py', '_plan.py', '_quantize.py', '_scipy.py', '_sides.py', '_steps.py', '_stft.py',
  '_tensors.py', '_transforms.py', 'fft.py', 'py.typed',
]
  python_package += fs.copyfile(file, install_dir: package_folder, kwargs: in_wheel)
endforeach

subdir('_api')
subdir('_lib')
subdir('torch')
subdir('backend')
