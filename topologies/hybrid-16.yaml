# A slow packet tree beside a fast optical circuit switch. One standing circuit joins each pair of
# the four leaf switches, which leaves two circuits and h3, h7, h11 and h15 free.
name: hybrid-16
tree:
  - {fanout: 4, rate: 100Mbit}  # host to leaf switch
  - {fanout: 4, rate: 100Mbit}  # leaf switch to root
optical:
  rate: 1Gbit
  circuits: 8
  setup: 5ms
  connect: [[h0, h4], [h1, h12], [h2, h8], [h5, h9], [h6, h13], [h10, h14]]
