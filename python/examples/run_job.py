"""Builds a topology, runs a job on it, and reads the report: python3 run_job.py"""
import lambdabed

lab = lambdabed.Topology(cpu={"speed": "unlimited"})
left, right = lab.add_switch(), lab.add_switch()
for switch in left, left, right, right:
    lab.add_link(lab.add_host(), switch, "1Gbit")
lab.add_link(left, right, "100Mbit", delay="10us")

report = lambdabed.run(lab, ["mpirun", "-np", 4, "lambdabed-poisson", "--size", "XS"]).report
print(f"{report.job.seconds:.4f} s, {report.bytes_on('uplink')} bytes between the switches")
