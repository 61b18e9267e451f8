# hybrid-64 with 16 times the leaves and circuits. docs/large-clusters.md says what it needs.
name: hybrid-1024
tree:
  - {fanout: 16, rate: 1Gbit}
  - {fanout: 64, rate: 4Gbit}
optical:
  rate: 32Gbit
  circuits: 512
  setup: 5ms
