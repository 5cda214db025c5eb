cli_sources = files(
  'architecture.c',
  'bench.c',
  'cache.c',
  'check/chirp.c',
  'check/codes.c',
  'check/cosine.c',
  'check/entries.c',
  'check/factors.c',
  'check/fused.c',
  'check/inspector.c',
  'check/modular.c',
  'check/oracle.c',
  'check/projection.c',
  'check/reference.c',
  'check/residues.c',
  'check/ring.c',
  'check/spectrum.c',
  'check/weigh.c',
  'check/windows.c',
  'counters.c',
  'counters_summary.c',
  'cufft.c',
  'emit.c',
  'emit_text.c',
  'exec.c',
  'explain.c',
  'harness.c',
  'harness_checks.c',
  'list.c',
  'measure.c',
  'probe.c',
  'pack.c',
  'pack_list.c',
  'problems.c',
  'run/convert.c',
  'run/filter.c',
  'run/fit.c',
  'run/run.c',
  'run/transform.c',
  'runner.c',
  'session.c',
  'suite.c',
  'table.c',
  'timing.c',
  'tune/answers.c',
  'tune/compile.c',
  'tune/mapping.c',
  'tune/measure.c',
  'tune/report.c',
  'tune/schedule.c',
  'tune/search.c',
  'tune/tune.c',
  'tune/worker.c',
  'verify.c',
  'view.c',
)

cli_sources += custom_target(input: files('check/inspect.cu', 'check/inspect.h'), output: 'kernel_files.c',
  command: [embed, '@OUTPUT@', 'cli_kernel_files', meson.current_source_dir() / 'check', '@INPUT@'])

cli_sources += custom_target(input: files('probe.cu'), output: 'probe_files.c',
  command: [embed, '@OUTPUT@', 'cli_probe_files', meson.current_source_dir(), '@INPUT@'])

cli_sources += custom_target(output: 'emitted_files.c',
  input: files('emitted/header.h.in', 'emitted/source.cu.in') + executor_headers,
  command: [embed, '@OUTPUT@', 'cli_emitted_files', meson.project_source_root(), '@INPUT@'])

cli_sources += custom_target(output: 'suite_files.c', depfile: 'suite_files.c.d',
  command: [embed, '@OUTPUT@', 'cli_suite_files', meson.project_source_root() / 'descriptors/suites'])

cli_include = include_directories('.')
cli_needs = [common_dep, gen_dep, math_dep]
cli_static = static_library('cbgen_commands', cli_sources, dependencies: cli_needs)
cli_dep = declare_dependency(link_with: cli_static, include_directories: cli_include, dependencies: cli_needs)

cbgen_exe = executable('cbgen', 'main.c', dependencies: cli_dep, install: true)
