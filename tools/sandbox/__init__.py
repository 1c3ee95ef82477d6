"""A throwaway Kubernetes control plane with simulated nodes, for the demo, the tests and the benchmarks."""
