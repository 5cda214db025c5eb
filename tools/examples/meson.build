# A project of its own, built against an installed cbgen.
project('cbgen-examples', 'c', default_options: ['c_std=c11', 'buildtype=release', 'warning_level=2'])

cbgen = find_program('cbgen')
demo = static_library('demo', 'demo.c', dependencies: meson.get_compiler('c').find_library('m'))

executable('jit', 'jit.c', 'demo_plan.c', link_with: demo, dependencies: dependency('cbgen'))

custom_target(input: ['fft.cbd', 'ntt.cbd', 'wht.cbd'], output: 'demo.pack', build_by_default: true,
  command: [cbgen, 'pack', '@INPUT@', '--arch', get_option('pack_arch'), '-o', '@OUTPUT@'])
executable('pack', 'pack.c', 'demo_plan.c', link_with: demo, dependencies: dependency('cbrun'))

if not add_languages('cuda', required: false, native: false)
  subdir_done()
endif
cudart = dependency('cuda', modules: 'cudart')

executable('first', 'first.c', dependencies: [dependency('cbgen'), cudart])

kernels = []
foreach name, descriptor : {'demo_fft': 'fft.cbd', 'demo_ntt': 'ntt.cbd', 'demo_wht': 'wht.cbd'}
  kernels += custom_target(input: descriptor, output: [name + '.cu', name + '.h'], depfile: name + '.d',
    command: [cbgen, 'emit', '@INPUT@', '--name', name, '--arch', get_option('arch'), '-o', '@OUTDIR@',
              '--depfile', '@DEPFILE@'])
endforeach
executable('build_tree', 'build_tree.c', kernels, link_with: demo, dependencies: cudart,
  cuda_args: '-arch=' + get_option('arch'))
