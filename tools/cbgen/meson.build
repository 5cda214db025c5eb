cli_sources = files(
  'files.c',
  'options.c',
  'parallel.c',
  'progress.c',
)

cli_include = include_directories('.')
cli_needs = [gen_dep, math_dep]
cli_static = static_library('cbgen_commands', cli_sources, dependencies: cli_needs)
cli_dep = declare_dependency(link_with: cli_static, include_directories: cli_include, dependencies: cli_needs)

cbgen_exe = executable('cbgen', 'main.c',
  c_args: '-DCLI_VERSION="@0@"'.format(meson.project_version()),
  dependencies: cli_dep, install: true)
test_tools += cbgen_exe
