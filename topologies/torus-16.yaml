# A torus of 4 by 4 hosts and direct links: first the rows, then the columns.
name: torus-16
hosts: 16
links:
  - {between: [h0, h1], rate: &rate 100Mbit}
  - {between: [h1, h2], rate: *rate}
  - {between: [h2, h3], rate: *rate}
  - {between: [h3, h0], rate: *rate}
  - {between: [h4, h5], rate: *rate}
  - {between: [h5, h6], rate: *rate}
  - {between: [h6, h7], rate: *rate}
  - {between: [h7, h4], rate: *rate}
  - {between: [h8, h9], rate: *rate}
  - {between: [h9, h10], rate: *rate}
  - {between: [h10, h11], rate: *rate}
  - {between: [h11, h8], rate: *rate}
  - {between: [h12, h13], rate: *rate}
  - {between: [h13, h14], rate: *rate}
  - {between: [h14, h15], rate: *rate}
  - {between: [h15, h12], rate: *rate}
  - {between: [h0, h4], rate: *rate}
  - {between: [h1, h5], rate: *rate}
  - {between: [h2, h6], rate: *rate}
  - {between: [h3, h7], rate: *rate}
  - {between: [h4, h8], rate: *rate}
  - {between: [h5, h9], rate: *rate}
  - {between: [h6, h10], rate: *rate}
  - {between: [h7, h11], rate: *rate}
  - {between: [h8, h12], rate: *rate}
  - {between: [h9, h13], rate: *rate}
  - {between: [h10, h14], rate: *rate}
  - {between: [h11, h15], rate: *rate}
  - {between: [h12, h0], rate: *rate}
  - {between: [h13, h1], rate: *rate}
  - {between: [h14, h2], rate: *rate}
  - {between: [h15, h3], rate: *rate}
