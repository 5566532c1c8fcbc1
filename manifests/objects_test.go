package manifests

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"go.yaml.in/yaml/v3"
)

// object has the fields that the tests read of a ConfigMap, a Pipeline or a
// MonoVertex, whose spec has the shape of a vertex.
type object struct {
	Kind     string
	Metadata struct{ Name string }
	Data     map[string]string
	Spec     struct {
		Vertex   vertex `yaml:",inline"`
		Vertices []vertex
	}
}

type vertex struct {
	ContainerTemplate container `yaml:"containerTemplate"`
	Source            struct {
		UDSource  *struct{ Container container }
		Generator *struct {
			ValueBlob string `yaml:"valueBlob"`
		}
	}
	Sink    *struct{ UDSink struct{ Container container } }
	Volumes []struct {
		Name      string
		Secret    struct{ Items []struct{ Path string } }
		ConfigMap struct{ Name string } `yaml:"configMap"`
	}
}

type container struct {
	Env     []struct{ Name, Value string }
	EnvFrom []struct {
		ConfigMapRef struct{ Name string } `yaml:"configMapRef"`
	} `yaml:"envFrom"`
	VolumeMounts []struct {
		Name      string
		MountPath string `yaml:"mountPath"`
	} `yaml:"volumeMounts"`
}

// manifest is the contents of one file.
type manifest struct {
	vertices   []vertex
	configMaps map[string]map[string]string
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return data
}

func load(t *testing.T, path string) manifest {
	t.Helper()
	m := manifest{configMaps: map[string]map[string]string{}}
	decoder := yaml.NewDecoder(bytes.NewReader(read(t, path)))
	for {
		var o object
		err := decoder.Decode(&o)
		if errors.Is(err, io.EOF) {
			return m
		}
		must(t, err)
		switch o.Kind {
		case "ConfigMap":
			m.configMaps[o.Metadata.Name] = o.Data
		case "Pipeline":
			m.vertices = append(m.vertices, o.Spec.Vertices...)
		case "MonoVertex":
			m.vertices = append(m.vertices, o.Spec.Vertex)
		}
	}
}

// built returns the path of a kustomization's output, or skips the test.
func built(t *testing.T, name string) string {
	t.Helper()
	dir := os.Getenv("MANIFESTS_BUILT")
	if dir == "" {
		t.Skip("needs kustomize's output; run manifests/check")
	}
	return filepath.Join(dir, name+".yaml")
}

// environ returns a container's variables as the kubelet would set them.
func (m manifest) environ(t *testing.T, c container) []string {
	t.Helper()
	var environ []string
	for _, from := range c.EnvFrom {
		data, ok := m.configMaps[from.ConfigMapRef.Name]
		if !ok {
			t.Fatalf("there is no ConfigMap %q", from.ConfigMapRef.Name)
		}
		for name, value := range data {
			environ = append(environ, name+"="+value)
		}
	}
	for _, v := range c.Env {
		environ = append(environ, v.Name+"="+v.Value)
	}
	return environ
}
