# Two hosts on one switch: the smallest cluster, for point-to-point measurements.
name: star-2
tree:
  - {fanout: 2, rate: 100Mbit}
