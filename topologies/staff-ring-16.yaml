# JUMP-1/3-SL: 16 hosts in a ring of STAFF-Links. Hosts forward for each other.
name: staff-ring-16
hosts: 16
links:
  - {between: [h0, h1], rate: &rate 140Mbit}
  - {between: [h1, h2], rate: *rate}
  - {between: [h2, h3], rate: *rate}
  - {between: [h3, h4], rate: *rate}
  - {between: [h4, h5], rate: *rate}
  - {between: [h5, h6], rate: *rate}
  - {between: [h6, h7], rate: *rate}
  - {between: [h7, h8], rate: *rate}
  - {between: [h8, h9], rate: *rate}
  - {between: [h9, h10], rate: *rate}
  - {between: [h10, h11], rate: *rate}
  - {between: [h11, h12], rate: *rate}
  - {between: [h12, h13], rate: *rate}
  - {between: [h13, h14], rate: *rate}
  - {between: [h14, h15], rate: *rate}
  - {between: [h15, h0], rate: *rate}
