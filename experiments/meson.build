install_data('awg.yaml', 'circuits.yaml', 'compression.yaml', 'dsm.yaml', 'gang.yaml', 'networks.yaml', install_dir: data_dir / 'experiments')
