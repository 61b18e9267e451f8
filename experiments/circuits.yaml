about: >-
  Takizawa, Endo and Matsuoka, "Analysis of MPI Applications over Next Generation Optical
  Interconnect": the exchanges of NPB's MG on 64 hosts. They calculated distances, and timed nothing.
topology: hybrid-64
run: >-
  mpirun --mca btl_lambda_compress off
  lambdabed-multigrid --json --class C --exchange-only --iterations 1
measure: seconds
unit: time (s)
better: lower
repeats: 1
variants:
  - name: the tree alone
    set: {plan: none}
    published: a greatest distance of 72
  - name: switch, 4 circuits
    set: {plan: switch, circuits: 4}
    published: 65 to partners
  - name: switch, 16 circuits
    set: {plan: switch, circuits: 16}
    published: 65 to partners
  - name: communication, 6 circuits
    set: {plan: communication, circuits: 6}
    published: 65 to partners
  - name: balanced, 16 circuits
    set: {plan: balanced, circuits: 16}
