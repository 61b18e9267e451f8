# A fat tree of switches with four ports: four pods of two edge and two aggregation switches, under
# four core switches.
name: fat-tree-16
hosts: 16
switches: [e0, e1, e2, e3, e4, e5, e6, e7, g0, g1, g2, g3, g4, g5, g6, g7, c0, c1, c2, c3]
links:
  - {between: [h0, e0], rate: &rate 100Mbit}
  - {between: [h1, e0], rate: *rate}
  - {between: [h2, e1], rate: *rate}
  - {between: [h3, e1], rate: *rate}
  - {between: [h4, e2], rate: *rate}
  - {between: [h5, e2], rate: *rate}
  - {between: [h6, e3], rate: *rate}
  - {between: [h7, e3], rate: *rate}
  - {between: [h8, e4], rate: *rate}
  - {between: [h9, e4], rate: *rate}
  - {between: [h10, e5], rate: *rate}
  - {between: [h11, e5], rate: *rate}
  - {between: [h12, e6], rate: *rate}
  - {between: [h13, e6], rate: *rate}
  - {between: [h14, e7], rate: *rate}
  - {between: [h15, e7], rate: *rate}
  - {between: [e0, g0], rate: *rate}
  - {between: [e0, g1], rate: *rate}
  - {between: [e1, g0], rate: *rate}
  - {between: [e1, g1], rate: *rate}
  - {between: [e2, g2], rate: *rate}
  - {between: [e2, g3], rate: *rate}
  - {between: [e3, g2], rate: *rate}
  - {between: [e3, g3], rate: *rate}
  - {between: [e4, g4], rate: *rate}
  - {between: [e4, g5], rate: *rate}
  - {between: [e5, g4], rate: *rate}
  - {between: [e5, g5], rate: *rate}
  - {between: [e6, g6], rate: *rate}
  - {between: [e6, g7], rate: *rate}
  - {between: [e7, g6], rate: *rate}
  - {between: [e7, g7], rate: *rate}
  - {between: [g0, c0], rate: *rate}
  - {between: [g0, c1], rate: *rate}
  - {between: [g1, c2], rate: *rate}
  - {between: [g1, c3], rate: *rate}
  - {between: [g2, c0], rate: *rate}
  - {between: [g2, c1], rate: *rate}
  - {between: [g3, c2], rate: *rate}
  - {between: [g3, c3], rate: *rate}
  - {between: [g4, c0], rate: *rate}
  - {between: [g4, c1], rate: *rate}
  - {between: [g5, c2], rate: *rate}
  - {between: [g5, c3], rate: *rate}
  - {between: [g6, c0], rate: *rate}
  - {between: [g6, c1], rate: *rate}
  - {between: [g7, c2], rate: *rate}
  - {between: [g7, c3], rate: *rate}
