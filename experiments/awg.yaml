about: >-
  Imoto, Taniguchi, Baba and Murata, on MPI over AWG-STAR: a Himeno-style solver with
  129x129x257 points on four hosts.
topology: awg-4
run: >-
  mpirun -np 4 --mca btl_lambda_compress off --mca btl_lambda_awg_layout fixed
  lambdabed-poisson --json --verify quick --grid 129x129x257 --iterations 3 --split $SPLIT
measure: mflops
unit: performance (Mflop/s)
better: higher
repeats: 1
variants:
  - name: Ethernet, 1x1x4
    set: {env.SPLIT: 1x1x4, btl: "self,tcp"}
  - name: ring, 1x4x1
    set: {env.SPLIT: 1x4x1, btl_lambda_path: awg}
    published: the ring is slower than Ethernet
  - name: ring, 1x1x4
    against: ring, 1x4x1
    set: {env.SPLIT: 1x1x4, btl_lambda_path: awg}
    published: 1.3 to 1.6 times
