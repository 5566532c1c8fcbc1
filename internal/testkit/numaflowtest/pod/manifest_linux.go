package pod

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"strconv"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

const namespace = "default"

// object is a part of a manifest. It is untyped so that every field reaches Numaflow.
type object = map[string]any

// field follows a path of keys, and gives the zero value if nothing is there.
func field[T any](o object, path ...string) T {
	var value any = o
	for _, key := range path {
		parent, _ := value.(object)
		value = parent[key]
	}
	result, _ := value.(T)
	return result
}

// merged lays each object over those before it.
func merged(objects ...object) object {
	result := object{}
	for _, o := range objects {
		maps.Copy(result, o)
	}
	return result
}

// parse returns a manifest's objects by kind.
func parse(t testing.TB, manifest []byte) map[string]object {
	t.Helper()
	objects := map[string]object{}
	decoder := yaml.NewDecoder(bytes.NewReader(manifest))
	for {
		var o object
		err := decoder.Decode(&o)
		if errors.Is(err, io.EOF) {
			return objects
		}
		must(t, err)
		objects[field[string](o, "kind")] = o
	}
}

// vertex is what the controller works out for one pod.
type vertex struct {
	name string
	spec object
	// identity is the variables that every container gets.
	identity []string
	// definition is the variables that only Numaflow's container gets.
	definition []string
}

func monoVertex(t testing.TB, o object) vertex {
	name, spec := field[string](o, "metadata", "name"), field[object](o, "spec")
	return vertex{
		name:       name,
		spec:       spec,
		identity:   []string{"NUMAFLOW_MONO_VERTEX_NAME=" + name, "NUMAFLOW_POD=" + name + "-mv-0"},
		definition: []string{"NUMAFLOW_MONO_VERTEX_OBJECT=" + encode(t, name, spec)},
	}
}

// pipelineVertices gives each vertex the pipeline's limits and its own edges.
func pipelineVertices(t testing.TB, o object) []vertex {
	pipeline := field[string](o, "metadata", "name")
	defaults := object{"bufferMaxLength": 30000, "bufferUsageLimit": 80}
	specs := map[string]object{}
	for _, v := range field[[]any](o, "spec", "vertices") {
		spec := v.(object)
		specs[field[string](spec, "name")] = merged(spec, object{
			"pipelineName":    pipeline,
			"limits":          merged(defaults, field[object](o, "spec", "limits"), field[object](spec, "limits")),
			"watermark":       object{"disabled": true},
			"interStepBuffer": field[object](o, "spec", "interStepBuffer"),
		})
	}
	for _, e := range field[[]any](o, "spec", "edges") {
		edge := e.(object)
		from, to := specs[field[string](edge, "from")], specs[field[string](edge, "to")]
		for end, spec := range map[string]object{"from": from, "to": to} {
			edge[end+"VertexType"] = vertexType(spec)
			edge[end+"VertexLimits"] = spec["limits"]
			edge[end+"VertexPartitionCount"] = 1
		}
		from["toEdges"] = append(field[[]any](from, "toEdges"), edge)
		to["fromEdges"] = append(field[[]any](to, "fromEdges"), edge)
	}
	var vertices []vertex
	for name, spec := range specs {
		fullName := pipeline + "-" + name
		vertices = append(vertices, vertex{
			name:       name,
			spec:       spec,
			identity:   []string{"NUMAFLOW_PIPELINE_NAME=" + pipeline, "NUMAFLOW_VERTEX_NAME=" + name, "NUMAFLOW_POD=" + fullName + "-0"},
			definition: []string{"NUMAFLOW_VERTEX_OBJECT=" + encode(t, fullName, spec), "NUMAFLOW_ISBSVC_JETSTREAM_URL=nats://" + natsAddr},
		})
	}
	return vertices
}

func vertexType(spec object) string {
	switch {
	case spec["source"] != nil:
		return "Source"
	case spec["sink"] != nil:
		return "Sink"
	default:
		return "MapUDF"
	}
}

func encode(t testing.TB, name string, spec object) string {
	data, err := json.Marshal(object{"metadata": object{"name": name, "namespace": namespace}, "spec": spec})
	must(t, err)
	return base64.StdEncoding.EncodeToString(data)
}

// environ gives a container's own variables, and then the controller's.
func (v vertex) environ(t testing.TB, container object) []string {
	var environ []string
	for _, e := range field[[]any](container, "env") {
		environ = append(environ, field[string](e.(object), "name")+"="+field[string](e.(object), "value"))
	}
	for section, suffix := range map[string]string{"requests": "REQUEST", "limits": "LIMIT"} {
		for resource, amount := range field[object](container, "resources", section) {
			environ = append(environ, fmt.Sprintf("NUMAFLOW_%s_%s=%d", strings.ToUpper(resource), suffix, quantity(t, fmt.Sprint(amount))))
		}
	}
	environ = append(environ, "NUMAFLOW_NAMESPACE="+namespace, "NUMAFLOW_REPLICA=0")
	return append(environ, v.identity...)
}

// quantity reads an amount such as 250m or 1Gi, rounded up as the downward API does.
func quantity(t testing.TB, text string) int64 {
	unit := strings.TrimLeft(text, "0123456789.")
	scale, known := map[string]float64{"": 1, "m": 1e-3, "Ki": 1 << 10, "Mi": 1 << 20, "Gi": 1 << 30}[unit]
	number, err := strconv.ParseFloat(strings.TrimSuffix(text, unit), 64)
	if err != nil || !known {
		t.Fatalf("cannot read the quantity %q", text)
	}
	return int64(math.Ceil(number * scale))
}
