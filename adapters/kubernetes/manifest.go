package kubernetes

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	yamlv2 "go.yaml.in/yaml/v2"
	yamlv3 "go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/interlock/interlock/adapters/kit"
	"github.com/interlock/interlock/adapters/kubernetes/internal/cluster"
	"github.com/interlock/interlock/adapters/kubernetes/internal/tree"
	toolsv1 "github.com/interlock/interlock/gen/interlock/tools/v1"
	"github.com/interlock/interlock/internal/redact"
)

const (
	mostObjects = 200
	// mostExpandedBytes bounds what YAML's aliases can make of a short text.
	mostExpandedBytes = 8 << 20
)

// documents takes a JSON value, or a string of JSON or YAML, which it reads as kubectl does.
func documents(given *toolsv1.JSON) (values []any, _ error) {
	var value any
	if given.GetText() == "" {
		return nil, errors.New("is needed")
	}
	if strings.Contains(given.GetText(), redact.Mark) || strings.Contains(given.GetText(), leftOutMark) {
		return nil, fmt.Errorf("holds %s or %s…], which would be written over the real value; leave that field out", redact.Mark, leftOutMark)
	}
	err := json.Unmarshal([]byte(given.GetText()), &value)
	text, isText := value.(string)
	if text = strings.TrimPrefix(text, "\ufeff"); isText && jsontext.Value(text).IsValid() {
		err = json.Unmarshal([]byte(text), &value)
	} else if isText {
		return yamlDocuments(text)
	}
	return []any{value}, err
}

func yamlDocuments(text string) (values []any, _ error) {
	decoder := yamlv2.NewDecoder(strings.NewReader(text))
	twin := yamlv3.NewDecoder(strings.NewReader(text))
	for room := mostExpandedBytes; ; {
		var document, value any
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return values, nil
		} else if err != nil {
			return nil, err
		}
		var written yamlv3.Node
		if err := errors.Join(twin.Decode(&written), contradiction(&written)); err != nil {
			return nil, err
		}
		if room -= textBytes(document); room < 0 {
			return nil, fmt.Errorf("its aliases expand to more than %d MiB", mostExpandedBytes>>20)
		}
		encoded, err := yamlv2.Marshal(document)
		if err == nil {
			encoded, err = yaml.YAMLToJSON(encoded)
		}
		if err := errors.Join(err, json.Unmarshal(encoded, &value)); err != nil {
			return nil, err
		}
		if value != nil {
			values = append(values, value)
		}
	}
}

// contradiction finds a key with two values, as when a --- is missing. Charts often repeat a label with the same one.
func contradiction(node *yamlv3.Node) error {
	values := map[string]*yamlv3.Node{}
	for i, inner := range node.Content {
		if node.Kind == yamlv3.MappingNode && i%2 == 1 {
			key := node.Content[i-1]
			if first := values[key.Value]; first != nil && key.Value != "<<" && (inner.Kind != yamlv3.ScalarNode || first.Value != inner.Value) {
				return fmt.Errorf("line %d: %.80q is already set, to something else", key.Line, key.Value)
			}
			values[key.Value] = inner
		}
		if err := contradiction(inner); err != nil {
			return err
		}
	}
	return nil
}

func textBytes(value any) (total int) {
	switch node := value.(type) {
	case string:
		return len(node)
	case []any:
		for _, item := range node {
			total += textBytes(item)
		}
	case map[any]any:
		for key, item := range node {
			total += textBytes(key) + textBytes(item)
		}
	}
	return total + 1
}

// parseManifest returns every object, with lists opened.
func parseManifest(given *toolsv1.JSON) (objects []tree.Map, _ error) {
	pending, err := documents(given)
	for err == nil && len(pending) > 0 {
		list, isList := pending[0].([]any)
		object := tree.Of(pending[0])
		switch pending = pending[1:]; {
		case isList:
			pending = append(list, pending...)
		case strings.HasSuffix(object.Text("kind"), "List") && object.List("items") != nil:
			pending = append(object.List("items"), pending...)
		case object.Text("apiVersion") == "" || object.Text("kind") == "" || object.Name() == "":
			err = fmt.Errorf("object %d needs an apiVersion, a kind and a metadata.name", len(objects)+1)
		case len(objects) == mostObjects:
			err = fmt.Errorf("has more than %d objects; apply it in parts", mostObjects)
		default:
			objects = append(objects, object)
		}
	}
	if err == nil && objects == nil {
		err = errors.New("has no object")
	}
	if err != nil {
		return nil, kit.Invalidf("manifest: %v", err)
	}
	return objects, nil
}

// parsePatch returns an object to merge, or a list of operations.
func (v visit) parsePatch(ref cluster.Ref, given *toolsv1.JSON) (any, error) {
	values, err := documents(given)
	if err != nil {
		return nil, kit.Invalidf("patch: %v", err)
	}
	var patch any
	if len(values) == 1 {
		patch = values[0]
	}
	operations, _ := patch.([]any)
	switch {
	case len(operations) == 0 && len(tree.Of(patch)) == 0:
		return nil, kit.Invalidf("patch: must be one object to merge in, or a list of JSON patch operations")
	case v.Undo:
		return patch, nil
	case touchesBookkeeping(patch):
		return nil, kit.Invalidf("patch: status, managedFields and the annotations that Kubernetes keeps for itself can't be changed")
	case isSecret(ref.Kind):
		return patch, checkSecretRequest("patch", tree.Of(patch))
	}
	return patch, nil
}
