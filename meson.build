project('cbgen', 'c',
  version: '0.1.0',
  meson_version: '>=1.0',
  default_options: ['c_std=c11', 'buildtype=release', 'warning_level=2'])

cc = meson.get_compiler('c')
fs = import('fs')
add_project_arguments('-D_GNU_SOURCE', '-Wconversion', '-Wshadow', language: 'c')

math_dep = cc.find_library('m', required: false)
# Programs and modules that the tests start or load.
test_tools = []

foreach part : ['runtime', 'gen', 'tools/emulator', 'tools/cbgen', 'tests']
  if fs.exists(part / 'meson.build')
    subdir(part)
  endif
endforeach
