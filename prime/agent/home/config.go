package home

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"strings"

	"feature-factory/prime/refusal"
	"feature-factory/prime/util/lazy"
)

const specialistsFile = agentFolder + "/feature-factory.json"

// copiedFiles are named one by one, because the agent folder also holds scheduled jobs and backups of other logins.
var copiedFiles = []string{
	authFile, modelsFile, settingsFile, accountFile, specialistsFile,
	agentFolder + "/mcp-services.json", agentFolder + "/telemetry.json", agentFolder + "/harness/harness_state.json",
}

// Prime allows line comments and trailing commas in models.json. Each pattern matches strings too, to pass over them.
const (
	comment       lazy.Regexp = `("(?:[^"\\]|\\.)*")|//.*`
	trailingComma lazy.Regexp = `("(?:[^"\\]|\\.)*")|,\s*([\]}])`
)

// An object is a JSON object. Prime's files are not decoded into structs, since a copy must keep every field.
type object = map[string]any

func child(o object, name string) object {
	value, _ := o[name].(object)
	return value
}

func text(o object, name string) string {
	value, _ := o[name].(string)
	return value
}

func list(o object, name string) []any {
	value, _ := o[name].([]any)
	return value
}

func decode(data []byte) (object, error) {
	var o object
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	err := decoder.Decode(&o)
	return o, err
}

func encode(o object) ([]byte, error) {
	return json.MarshalIndent(o, "", "  ")
}

// A config has the contents of those of the copied files that the operator has, by name.
type config map[string]object

func (c config) auth() object      { return c[authFile] }
func (c config) settings() object  { return c[settingsFile] }
func (c config) providers() object { return child(c[modelsFile], "providers") }

func (h Home) readConfig(ctx context.Context) (config, error) {
	auth, err := h.readAuth(ctx)
	if err != nil {
		return nil, err
	}
	c := config{authFile: auth}
	for _, name := range copiedFiles {
		if name == authFile {
			continue
		}
		content, err := readObject(h.original(name))
		// Prime passes over any other file that is broken. Without these two, a run would get the wrong model.
		if err != nil && (name == settingsFile || name == modelsFile) {
			return nil, err
		}
		if content != nil {
			c[name] = content
		}
	}
	return c, nil
}

// readAuth returns the operator's logins. Prime 0.8 writes them in place, so a file that looks empty or broken is read
// again under its lock.
func (h Home) readAuth(ctx context.Context) (object, error) {
	path := h.original(authFile)
	auth, err := readObject(path)
	if err == nil && auth != nil {
		return auth, nil
	}
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return object{}, nil
	}
	err = h.locked(ctx, func() (err error) {
		auth, err = readObject(path)
		return err
	})
	if auth == nil {
		auth = object{}
	}
	return auth, err
}

// readObject reads a file of the operator's. It returns nil for one that is missing or empty.
func readObject(path string) (object, error) {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if len(bytes.TrimSpace(data)) == 0 {
		return nil, nil
	}
	if !json.Valid(data) {
		data = comment.Compiled().ReplaceAll(data, []byte("$1"))
		data = trailingComma.Compiled().ReplaceAll(data, []byte("$1$2"))
	}
	content, err := decode(data)
	if err != nil { // The decoder's own words may quote a key.
		return nil, refusal.New("Prime's file %s is not a JSON object", path).Then("Correct it, or delete it")
	}
	return content, nil
}

func (c config) write(private privateHome) error {
	for _, name := range copiedFiles {
		if err := c.writeFile(private, name); err != nil {
			return err
		}
	}
	return nil
}

func (c config) writeFile(private privateHome, name string) error {
	if c[name] == nil {
		return private.remove(name)
	}
	data, err := encode(c[name])
	if err != nil {
		return err
	}
	return private.write(name, data)
}

// providerOf returns the provider of a run's model, or "" if Prime is left to pick one.
func (c config) providerOf(model string) string {
	provider, _, _ := strings.Cut(model, "/")
	return cmp.Or(provider, text(c.settings(), "defaultProvider"))
}

// needsCopilot reports whether the run's model or a specialist's may be one of github-copilot's.
func (c config) needsCopilot(provider string) bool {
	needed := provider == copilot || provider == ""
	eachString(c[specialistsFile], func(_ object, name, value string) {
		needed = needed || (name == "model" && strings.HasPrefix(value, copilot+"/"))
	})
	return needed
}

// eachString calls visit for each field that is a string, at any depth.
func eachString(value any, visit func(o object, name, value string)) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			eachString(item, visit)
		}
	case object:
		for name, field := range value {
			if s, isString := field.(string); isString {
				visit(value, name, s)
			}
			eachString(field, visit)
		}
	}
}
