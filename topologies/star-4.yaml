# Four hosts on one switch: no link is shared between hosts.
name: star-4
tree:
  - {fanout: 4, rate: 100Mbit}
