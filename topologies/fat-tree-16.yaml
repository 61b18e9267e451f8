# A fat tree of switches with four ports: four pods of two edge and two aggregation switches, under
# four core switches.
name: fat-tree-16
shape: {kind: fat-tree, ports: 4, rate: 100Mbit}
