# The machine of Takizawa, Endo and Matsuoka, "Analysis of MPI Applications over Next Generation
# Optical Interconnect".
name: hybrid-64
tree:
  - {fanout: 16, rate: 1Gbit}
  - {fanout: 4, rate: 4Gbit}
optical:
  rate: 32Gbit
  circuits: 32
  setup: 5ms
