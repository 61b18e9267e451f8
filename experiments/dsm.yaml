about: >-
  The Transaction Buffer of JUMP-1/3-SL, whose authors ran no application: one pass of a radix sort on four
  hosts, by the buffer's entries and the line's size.
topology: staff-ring-4
run: mpirun lambdabed-dsm-sort --json --keys 16384 --bits 8 $OPTIONS
measure: seconds
unit: time (s)
better: lower
repeats: 1
variants:
  - name: sequential consistency
    set: {env.OPTIONS: --model sc}
  - name: PSO, 1 entry
    set: {env.OPTIONS: --entries 1}
  - name: PSO, 4 entries
    set: {env.OPTIONS: --entries 4}
  - name: PSO, 16 entries
    set: {env.OPTIONS: --entries 16}
    published: a write miss takes a tenth as long
  - name: PSO, 64 entries
    set: {env.OPTIONS: --entries 64}
  - name: PSO, 16 entries, lines of 128 B
    set: {env.OPTIONS: --line 128}
  - name: PSO, 16 entries, lines of 512 B
    set: {env.OPTIONS: --line 512}
  - name: sequential consistency, lines of 128 B
    set: {env.OPTIONS: --model sc --line 128}
