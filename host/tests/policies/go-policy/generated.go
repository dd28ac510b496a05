package main

import (
	"encoding/json"
	"time"
)

func labelAsGenerated(payload []byte) ([]byte, error) {
	var input struct {
		Request struct{ Object map[string]any }
	}
	if err := json.Unmarshal(payload, &input); err != nil {
		return nil, err
	}
	object := input.Request.Object
	object["metadata"].(map[string]any)["labels"] = reply{"language": "go"}
	return json.Marshal(reply{"accepted": true, "mutated_object": asGenerated(object)})
}

// asGenerated leaves out every zero, and writes every time with three decimals.
func asGenerated(value any) any {
	switch value := value.(type) {
	case map[string]any:
		for key, member := range value {
			if value[key] = asGenerated(member); member == 0.0 || member == false || member == "" {
				delete(value, key)
			}
		}
	case []any:
		for index, item := range value {
			value[index] = asGenerated(item)
		}
	case string:
		if parsed, err := time.Parse(time.RFC3339, value); err == nil {
			return parsed.Format("2006-01-02T15:04:05.000Z07:00")
		}
	}
	return value
}
