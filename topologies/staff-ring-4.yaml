# JUMP-1/3-SL: 4 hosts in a ring of STAFF-Links. Hosts forward for each other.
name: staff-ring-4
hosts: 4
links:
  - {between: [h0, h1], rate: &rate 140Mbit}
  - {between: [h1, h2], rate: *rate}
  - {between: [h2, h3], rate: *rate}
  - {between: [h3, h0], rate: *rate}
