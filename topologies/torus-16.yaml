# A torus of 4 by 4 hosts and direct links.
name: torus-16
shape: {kind: torus, sides: [4, 4], rate: 100Mbit}
