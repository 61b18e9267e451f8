# The tree of hybrid-16, with its 16 optical ports on the four leaf switches in place of the hosts.
# Any traffic between two leaves takes their circuits.
name: leaves-16
tree:
  - {fanout: 4, rate: 100Mbit}  # host to leaf switch
  - {fanout: 4, rate: 100Mbit}  # leaf switch to root
optical:
  attach: leaves
  rate: 1Gbit
  ports: 4
  setup: 5ms
