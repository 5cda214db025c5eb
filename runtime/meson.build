runtime_include = include_directories('.', '../include')
runtime_needs = [dependency('threads'), cc.find_library('dl', required: false)]

runtime_sources = files(
  'buffer.c',
  'error.c',
  'problem.c',
  'problem_layout.c',
  'problem_modulus.c',
  'problem_operator.c',
  'problem_parse.c',
  'problem_print.c',
  'words.c',
)

runtime_static = static_library('cbrun_internal', runtime_sources,
  include_directories: runtime_include, dependencies: runtime_needs,
  gnu_symbol_visibility: 'hidden', pic: true)
runtime_dep = declare_dependency(link_with: runtime_static,
  include_directories: runtime_include, dependencies: runtime_needs)
