# A dragonfly of five groups of four routers. Each router has two hosts, a link to each other router
# of its group, and one to another group.
name: dragonfly-40
shape: {kind: dragonfly, groups: 5, routers: 4, hosts: 2, rate: 100Mbit}
