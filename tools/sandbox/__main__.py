"""Starts a cluster of simulated nodes with Muster on it, and leaves it up for your own kubectl until Ctrl-C."""

import argparse
import signal
from contextlib import closing
from functools import partial

from sandbox import devices, objects, programs
from sandbox.autoscaler import Autoscaler, install_provisioning_requests
from sandbox.cluster import Sandbox
from sandbox.command import run_command
from sandbox.kubelet import RUN_SECONDS, Kubelet
from sandbox.muster import Muster

NODES_PER_RACK = 2


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="make sandbox ARGS=", description=__doc__)
    parser.add_argument("--nodes", type=int, default=4, help="how many nodes (default: 4)")
    parser.add_argument("--gpus", type=int, default=8, help="GPUs on each node (default: 8)")
    parser.add_argument("--devices", action="store_true", help="publish the GPUs, and NICs, in ResourceSlices")
    parser.add_argument("--autoscale", type=int, metavar="N", help="a stand-in autoscaler adds up to N more nodes")
    parser.add_argument("--kube-scheduler", action="store_true", help="also run Kubernetes' own scheduler")
    parser.add_argument("--no-controllers", action="store_true", help="do not run kube-controller-manager")
    parser.add_argument("--no-muster", action="store_true", help="do not run Muster")
    parser.add_argument("flags", nargs="*", metavar="-- FLAG", help="flags for `muster run`")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    with Sandbox() as sandbox, closing(Kubelet(sandbox.api)):
        names = [f"gpu-{index}" for index in range(arguments.nodes)]
        sandbox.api.create_many(
            objects.gpu_node(name, 0 if arguments.devices else arguments.gpus, rack=f"rack-{index // NODES_PER_RACK}")
            for index, name in enumerate(names)
        )
        if arguments.devices:
            slices = [item for name in names for item in devices.slices_of(name, arguments.gpus)]
            sandbox.api.create_many([*devices.classes(), *slices])
        if not arguments.no_controllers:
            sandbox.start_controller_manager()
        if arguments.kube_scheduler:
            sandbox.start_kube_scheduler()
        if arguments.autoscale:
            install_provisioning_requests(sandbox)
            make_node = partial(objects.gpu_node, gpus=arguments.gpus)
            Autoscaler(sandbox.api, make_node, arguments.autoscale, serves_requests=True).start()
            arguments.flags[:0] = ["--set", "autoscaling=true"]
        print(f"The cluster has {arguments.nodes} simulated nodes of {arguments.gpus} GPUs. In another terminal:\n")
        print(f"  export KUBECONFIG={sandbox.kubeconfig} PATH={programs.require('kubectl').parent}:$PATH")
        print(f"  kubectl apply -f examples/{'devices' if arguments.devices else 'demo'}/gangs.yaml")
        print("  kubectl get podgroups,pods -o wide\n")
        print(f"A pod runs until it is deleted, or for as long as its annotation {RUN_SECONDS} says.")
        if arguments.no_muster:
            print("Ctrl-C removes everything.", flush=True)
            signal.pause()
        else:
            muster = Muster(sandbox, *arguments.flags).wait_ready()
            print(f"Muster logs to {muster.log_path} and serves http://127.0.0.1:{muster.port}/metrics")
            print("Ctrl-C removes everything.", flush=True)
            muster.child.wait()
            raise muster.exit_error()


run_command(main)
