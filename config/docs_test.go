package config

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"gopkg.in/yaml.v3"
)

const schemaPath = "../docs/config.schema.json"

var keysByDefinition = map[string][]string{
	"": topKeys, "connection": connectionKeys(drivers), "tenant": tenantKeys, "channel": channelKeys, "mention": mentionKeys,
	"executor": executorKeys(drivers), "account": accountKeys, "quiet_hours": quietKeys, "route": routeKeys,
	"webhook": webhookKeys, "match": matchKeys, "step": stepKeys, "limits": limitKeys, "github": githubKeys,
	"approval": approvalKeys, "prompts": promptKeys, "tls": tlsKeys,
}

func TestSchemaHasExactlyTheKeysThatAreRead(t *testing.T) {
	type definition struct{ Properties map[string]json.RawMessage }
	var schema struct {
		definition
		Definitions map[string]definition `json:"$defs"`
	}
	if err := json.Unmarshal([]byte(readText(t, schemaPath)), &schema); err != nil {
		t.Fatal(err)
	}
	schema.Definitions[""] = schema.definition
	for _, name := range append(names(schema.Definitions), names(keysByDefinition)...) {
		same(t, names(schema.Definitions[name].Properties), slices.Sorted(slices.Values(keysByDefinition[name])))
	}
}

func TestSchemaAndLoadAgree(t *testing.T) {
	schema, err := jsonschema.NewCompiler().Compile(schemaPath)
	if err != nil {
		t.Fatal(err)
	}
	_, example, _ := strings.Cut(readText(t, "../docs/config.md"), "```yaml\n")
	example, _, _ = strings.Cut(example, "```")
	full := readText(t, "testdata/full.yaml")
	for text, valid := range map[string]bool{
		full: true, example: true,
		strings.Replace(full, "allow", "alow", 1):      false,
		strings.Replace(full, "never", "sometimes", 1): false,
		strings.Replace(full, "after: 5m,", "", 1):     false,
		strings.Replace(full, "  lab:", "  l/b:", 1):   false,
	} {
		var document any
		if err := yaml.Unmarshal([]byte(text), &document); err != nil {
			t.Fatal(err)
		}
		_, loadErr := Load(drivers, home(t, text, nil).get)
		if schemaErr := schema.Validate(document); (schemaErr == nil) != valid || (loadErr == nil) != valid {
			t.Errorf("%s\nschema: %v\nLoad: %v", text, schemaErr, loadErr)
		}
	}
}

func TestManualHasARowForEveryVariableAndKey(t *testing.T) {
	firstCells := strings.Join(regexp.MustCompile(`(?m)^\|[^|]*`).FindAllString(readText(t, "../docs/config.md"), -1), "")
	documented := regexp.MustCompile(`\w+`).FindAllString(firstCells, -1)

	var wanted []string
	for _, keys := range keysByDefinition {
		wanted = append(wanted, keys...)
	}
	for _, v := range Variables(drivers) {
		wanted = append(wanted, v.Name)
	}
	if _, err := LoadClient(func(name string) string {
		if strings.HasPrefix(name, "MESS_") {
			wanted = append(wanted, name)
		}
		return vars{"HOME": "/home"}[name]
	}); err != nil {
		t.Fatal(err)
	}
	for _, name := range wanted {
		if !slices.Contains(documented, name) {
			t.Errorf("%s has no row", name)
		}
	}
}
