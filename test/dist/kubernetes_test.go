//go:build dist

package dist

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"understudy/test/stock"
)

const kubernetes = "k8s.io/kubernetes@v1.37.3"

// schema is the part of OpenAPI that Kubernetes uses.
type schema struct {
	Ref                  string `json:"$ref"`
	Type, Format         string
	Required             []string
	Properties           map[string]schema
	Items                *schema
	AdditionalProperties *schema
	Definitions          map[string]schema
}

// kubernetesSchema returns the API's description from the release's own module.
func kubernetesSchema(t stock.T) (api schema) {
	dir := stock.Cached(t, filepath.Base(kubernetes), func(dir string) {
		download := exec.Command("go", "mod", "download", "-json", kubernetes)
		download.Dir = dir // outside our module
		var module struct{ Dir string }
		stock.Check(t, json.Unmarshal([]byte(stock.MustRun(t, download)), &module))
		stock.MustRun(t, exec.Command("cp", filepath.Join(module.Dir, "api/openapi-spec/swagger.json"), dir))
	})
	text, err := os.ReadFile(filepath.Join(dir, "swagger.json"))
	stock.Check(t, err)
	stock.Check(t, json.Unmarshal(text, &api))
	return api
}

// validate finds unknown fields, missing ones and wrong types.
func (api schema) validate(s schema, node *yaml.Node) (errs []error) {
	if node.Alias != nil {
		node = node.Alias
	}
	if s.Ref != "" {
		s = api.Definitions[filepath.Base(s.Ref)]
	}
	tag := map[string]string{"object": "!!map", "array": "!!seq", "string": "!!str", "integer": "!!int", "boolean": "!!bool"}[s.Type]
	if node.Tag != tag && (s.Format != "int-or-string" || node.Tag != "!!int") {
		return []error{fmt.Errorf("line %d: %s where the API has %q", node.Line, node.Tag, s.Type)}
	}
	if s.Items != nil {
		for _, item := range node.Content {
			errs = append(errs, api.validate(*s.Items, item)...)
		}
		return errs
	}
	missing := slices.Clone(s.Required)
	for pair := range slices.Chunk(node.Content, 2) {
		key := pair[0].Value
		missing = slices.DeleteFunc(missing, func(name string) bool { return name == key })
		if field, known := s.Properties[key]; known {
			errs = append(errs, api.validate(field, pair[1])...)
		} else if s.AdditionalProperties != nil {
			errs = append(errs, api.validate(*s.AdditionalProperties, pair[1])...)
		} else {
			errs = append(errs, fmt.Errorf("line %d: unknown field %s", pair[0].Line, key))
		}
	}
	if len(missing) > 0 {
		errs = append(errs, fmt.Errorf("line %d: missing %v", node.Line, missing))
	}
	return errs
}

type probe struct {
	Exec    struct{ Command []string }
	HTTPGet struct {
		Path string
		Port int
	} `yaml:"httpGet"`
}

type container struct {
	Startup   *probe `yaml:"startupProbe"`
	Liveness  *probe `yaml:"livenessProbe"`
	Readiness *probe `yaml:"readinessProbe"`
}

type object struct {
	APIVersion string `yaml:"apiVersion"`
	Kind       string
	Spec       struct {
		Template struct {
			Spec struct {
				Containers     []container
				InitContainers []container `yaml:"initContainers"`
			}
		}
	}
	file string
	node *yaml.Node
}

func (o object) schema() schema {
	group := strings.ReplaceAll(o.APIVersion, "/", ".")
	if group == "v1" {
		group = "core.v1"
	}
	return schema{Ref: "io.k8s.api." + group + "." + o.Kind}
}

func manifests(t *testing.T) (objects []object) {
	read := func(name string) *yaml.Decoder {
		text, err := os.ReadFile(filepath.Join(stock.Root(t), "deploy/kubernetes", name))
		stock.Check(t, err)
		return yaml.NewDecoder(bytes.NewReader(text))
	}
	var kustomization struct{ Resources []string }
	stock.Check(t, read("kustomization.yaml").Decode(&kustomization))
	for _, name := range kustomization.Resources {
		for decoder := read(name); ; {
			var document yaml.Node
			err := decoder.Decode(&document)
			if errors.Is(err, io.EOF) {
				break
			}
			stock.Check(t, err)
			o := object{file: name, node: document.Content[0]}
			stock.Check(t, document.Decode(&o))
			objects = append(objects, o)
		}
	}
	if len(objects) < 9 {
		t.Fatalf("only %d objects", len(objects))
	}
	return objects
}

func TestKubernetesManifests(t *testing.T) {
	api := kubernetesSchema(t)
	for _, o := range manifests(t) {
		for _, err := range api.validate(o.schema(), o.node) {
			t.Errorf("%s: %v", o.file, err)
		}
	}
	var broken yaml.Node
	stock.Check(t, yaml.Unmarshal([]byte("{replica: 3, minReadySeconds: soon, selector: {}}"), &broken))
	if errs := api.validate(schema{Ref: "io.k8s.api.apps.v1.StatefulSetSpec"}, broken.Content[0]); len(errs) != 3 {
		t.Errorf("three mistakes gave %v", errs)
	}
}

// runProbes makes each probe of the manifests on a healthy host that runs every daemon.
func runProbes(t *testing.T, h *host) {
	count := 0
	for _, o := range manifests(t) {
		pod := o.Spec.Template.Spec
		for _, c := range slices.Concat(pod.InitContainers, pod.Containers) {
			for _, p := range []*probe{c.Startup, c.Liveness, c.Readiness} {
				if p == nil {
					continue
				}
				script := fmt.Sprintf("curl -fsS 127.0.0.1:%d%s", p.HTTPGet.Port, p.HTTPGet.Path)
				if command := p.Exec.Command; command != nil {
					// The manifests' NameNode listens on every address, and the sample's on its host's.
					script = strings.Replace(command[len(command)-1], "localhost:9870", h.name+":9870", 1)
				}
				h.run(script)
				count++
			}
		}
	}
	if count < 8 {
		t.Fatalf("only %d probes", count)
	}
	t.Logf("%d Kubernetes probes pass", count)
}
