about: >-
  Hori and others, "Parallel Programming Environment on Workstation Clusters": two Himeno-style jobs
  on the same hosts, one after the other and in turns. The paper has no measurements.
topology: {tree: [{fanout: 2, rate: 1Gbit}]}
run: >-
  job() { lambdabed submit -n 2 lambdabed-poisson --size M --iterations 100 --verify quick; };
  job & job && wait $!
variants:
  - name: one after the other
    set: {policy: fcfs}
  - name: turns of 100 ms
    set: {quantum: 100ms}
  - name: turns of 10 ms
    set: {quantum: 10ms}
