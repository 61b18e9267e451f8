about: >-
  The rivals in table 1 of Takizawa, Endo and Matsuoka, and a rotor, each beside the same packet tree.
  A name ends with the network's electrical and optical ports.
topologies:
  tree:
    tree: &tree [{fanout: 4, rate: 100Mbit}, {fanout: 4, rate: 100Mbit}]
    cpu: &free {speed: unlimited}
  takizawa: {tree: *tree, cpu: *free, optical: {rate: 1Gbit, setup: 5ms}}
  barker: {tree: *tree, cpu: *free, optical: {rate: 1Gbit, setup: 5ms, ports: 4}}
  hfast:
    tree: *tree
    cpu: *free
    optical: {rate: 1Gbit, setup: 5ms, attach: hfast, blocks: {count: 4, ports: 8}}
  leaves: {tree: *tree, cpu: *free, optical: {rate: 1Gbit, setup: 5ms, attach: leaves, ports: 4}}
  rotor:
    tree: *tree
    cpu: *free
    optical:
      rate: 1Gbit
      setup: 20us
      schedule: {kind: round-robin, slice: 200us}
      forwarding: two-hop
run: mpirun --mca btl_lambda_compress off $PROGRAM --json
measure: seconds
unit: time (s)
better: lower
repeats: 1
variants:
  - name: multigrid, the tree alone, 24 + 0
    set:
      topology: tree
      env.PROGRAM: &multigrid lambdabed-multigrid --class A --exchange-only
  - name: multigrid, Takizawa, 24 + 16
    against: multigrid, the tree alone, 24 + 0
    set: {topology: takizawa, env.PROGRAM: *multigrid}
  - name: multigrid, Barker, 24 + 64
    against: multigrid, the tree alone, 24 + 0
    set: {topology: barker, plan: on-demand, env.PROGRAM: *multigrid}
  - name: multigrid, HFAST, 56 + 48
    against: multigrid, the tree alone, 24 + 0
    set: {topology: hfast, env.PROGRAM: *multigrid}
  - name: multigrid, between leaves, 40 + 16
    against: multigrid, the tree alone, 24 + 0
    set: {topology: leaves, env.PROGRAM: *multigrid}
  - name: multigrid, rotor, 24 + 16
    against: multigrid, the tree alone, 24 + 0
    set: {topology: rotor, env.PROGRAM: *multigrid}
  - name: all-to-all, the tree alone, 24 + 0
    against: all-to-all, the tree alone, 24 + 0
    set:
      topology: tree
      env.PROGRAM: &all-to-all lambdabed-collectives --collective alltoall --size 2MiB
  - name: all-to-all, Takizawa, 24 + 16
    against: all-to-all, the tree alone, 24 + 0
    set: {topology: takizawa, env.PROGRAM: *all-to-all}
  - name: all-to-all, Barker, 24 + 64
    against: all-to-all, the tree alone, 24 + 0
    set: {topology: barker, plan: on-demand, env.PROGRAM: *all-to-all}
  - name: all-to-all, HFAST, 56 + 48
    against: all-to-all, the tree alone, 24 + 0
    set: {topology: hfast, env.PROGRAM: *all-to-all}
  - name: all-to-all, between leaves, 40 + 16
    against: all-to-all, the tree alone, 24 + 0
    set: {topology: leaves, env.PROGRAM: *all-to-all}
  - name: all-to-all, rotor, 24 + 16
    against: all-to-all, the tree alone, 24 + 0
    set: {topology: rotor, env.PROGRAM: *all-to-all}
  - name: training, the tree alone, 24 + 0
    against: training, the tree alone, 24 + 0
    set:
      topology: tree
      env.PROGRAM: &training lambdabed-training --width 512 --iterations 5
  - name: training, Takizawa, 24 + 16
    against: training, the tree alone, 24 + 0
    set: {topology: takizawa, env.PROGRAM: *training}
  - name: training, Barker, 24 + 64
    against: training, the tree alone, 24 + 0
    set: {topology: barker, plan: on-demand, env.PROGRAM: *training}
  - name: training, HFAST, 56 + 48
    against: training, the tree alone, 24 + 0
    set: {topology: hfast, env.PROGRAM: *training}
  - name: training, between leaves, 40 + 16
    against: training, the tree alone, 24 + 0
    set: {topology: leaves, env.PROGRAM: *training}
  - name: training, rotor, 24 + 16
    against: training, the tree alone, 24 + 0
    set: {topology: rotor, env.PROGRAM: *training}
