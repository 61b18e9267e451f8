about: >-
  Aoki, Hori and Ishibashi, "An Efficient Remote Memory Operations with Data Compression":
  512 KiB of random digits, back and forth at 100 Mbit/s.
topology: star-2
run: >-
  mpirun -np $((2 * SENDERS)) lambdabed-pingpong --json --data digits --size 512KiB --iterations 8 --sync
measure: totals.0.mbit_per_second
unit: throughput (Mbit/s)
better: higher
variants:
  - name: one sender, plain
    set: {env.SENDERS: 1, btl: "self,vader,tcp"}
    published: 89 Mbit/s
  - name: one sender, streaming zlib
    set: {env.SENDERS: 1, btl_lambda_method: stream}
    published: 75 Mbit/s
  - name: one sender, our defaults
    set: {env.SENDERS: 1}
  - name: two senders, plain
    set: {env.SENDERS: 2, slots: 2, btl: "self,vader,tcp"}
    published: 90 Mbit/s
  - name: two senders, streaming zlib
    against: two senders, plain
    set:
      env.SENDERS: 2
      slots: 2
      btl_lambda_method: stream
      btl_lambda_compression_buffer: 2KiB
      btl_lambda_communication_buffer: 2KiB
    published: 140 Mbit/s
  - name: two senders, our defaults
    against: two senders, plain
    set: {env.SENDERS: 2, slots: 2}
