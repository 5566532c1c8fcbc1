// Package pod runs a MonoVertex or Pipeline manifest on Numaflow's real data
// plane, without Kubernetes. It stands in for the controller and the kubelet:
// each vertex gets one pod, whose containers are processes that are restarted
// when they exit, and a Pipeline gets one NATS server for its buffers.
//
// NUMAFLOW_BINARY names the data plane, which is /bin/numaflow-rs in Numaflow's
// image. That program listens on every interface and writes under /var, so each
// pod has network and mount namespaces of its own. Making them takes Linux, and
// root or "unshare --map-root-user". A pod reaches only the services that it is
// given, and cannot see programs that are kept under /var.
//
// Resource limits are told to the containers but not enforced. Probes, volumes,
// security contexts, watermarks and scaling are left out.
package pod
