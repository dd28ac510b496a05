// Package abi is the guest's side of plugin ABI version 1.
package abi

// Host is what a plugin asks of its surroundings: wadmit, or a test's stand-in.
type Host interface {
	// Request gives the JSON at a pointer into the AdmissionRequest, or nothing.
	Request(pointer string) []byte
	Lookup(query []byte) []byte
	Log(level int, line string)
}

// Answer is what a plugin responds with.
type Answer struct {
	Allowed          bool              `json:"allowed"`
	Error            string            `json:"error,omitempty"`
	Message          string            `json:"message,omitempty"`
	Code             int               `json:"code,omitempty"`
	Patch            []Operation       `json:"patch,omitempty"`
	Warnings         []string          `json:"warnings,omitempty"`
	AuditAnnotations map[string]string `json:"auditAnnotations,omitempty"`
	Needs            any               `json:"needs,omitempty"`
}

// Operation is one step of a JSON Patch.
type Operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	From  string `json:"from,omitempty"`
	Value any    `json:"value,omitempty"`
}

// Admit judges one request.
type Admit func(Host) Answer

// Configure reads the registered plugin's settings. It gives no function if they are refused.
var Configure func(settings []byte) (Admit, Answer)
