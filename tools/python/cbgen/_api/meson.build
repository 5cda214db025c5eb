foreach file : ['__init__.py', 'convolve.py', 'hadamard.py', 'integers.py', 'modes.py', 'proofs.py', 'stft.py']
  python_package += fs.copyfile(file, install_dir: package_folder / '_api', kwargs: in_wheel)
endforeach
