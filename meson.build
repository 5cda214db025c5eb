project('cbgen', 'c',
  version: '0.2.0',
  meson_version: '>=1.0',
  default_options: ['c_std=c11', 'buildtype=release', 'warning_level=2'])

cc = meson.get_compiler('c')
fs = import('fs')
add_project_arguments('-D_GNU_SOURCE', '-Wconversion', '-Wshadow', language: 'c')
if get_option('b_sanitize').contains('undefined')
  add_project_arguments('-fno-sanitize-recover=all', language: 'c')
endif
if get_option('fuzz')
  add_project_arguments('-fsanitize=fuzzer-no-link', language: 'c')
endif

math_dep = cc.find_library('m', required: false)
# Modules that the tests load.
test_tools = []
test_python = find_program('.deps/pytest/bin/python', required: false)

subdir('tools/scripts')
subdir('runtime')
subdir('gen')
subdir('tools/emulator')
subdir('tools/common')
subdir('tools/cbgen')
subdir('tools/python')
subdir('tools/cufft/bundled')
subdir('tools/cufft/library')
if not get_option('wheel')
  application_rpath = '$ORIGIN' / bindir_to_libdir
  subdir('tools/apps/picture')
  subdir('tools/apps/cbsar')
  subdir('tools/apps/cbdna')
  subdir('tools/install')
  subdir('tools/model')
  subdir('tests')
endif
