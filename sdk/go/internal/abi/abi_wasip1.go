package abi

import (
	"encoding/json"
	"runtime"
	"unsafe"
)

//go:wasmimport wadmit_v1 request
func selectInRequest(pointer string) int32

//go:wasmimport wadmit_v1 settings
func selectSettings() int32

//go:wasmimport wadmit_v1 lookup
func selectAnswer(query string) int32

//go:wasmimport wadmit_v1 take
func takeInto(buffer *byte, capacity int32)

//go:wasmimport wadmit_v1 respond
func respondWith(answer *byte, length int32)

//go:wasmimport wadmit_v1 log
func writeLog(level int32, line string)

type wadmit struct{}

func (wadmit) Request(pointer string) []byte { return take(selectInRequest(pointer)) }
func (wadmit) Lookup(query []byte) []byte    { return take(selectAnswer(string(query))) }
func (wadmit) Log(level int, line string)    { writeLog(int32(level), line) }

func take(length int32) []byte {
	if length < 0 {
		return nil
	}
	buffer := make([]byte, length)
	takeInto(unsafe.SliceData(buffer), length)
	return buffer
}

func respond(answer Answer) {
	var sent any = answer
	if answer.Error != "" {
		// Beside "allowed": false, the host would take it for a denial.
		sent = map[string]string{"error": answer.Error}
	}
	encoded, err := json.Marshal(sent)
	if err != nil {
		panic(err)
	}
	respondWith(unsafe.SliceData(encoded), int32(len(encoded)))
}

var configured Admit

//go:wasmexport wadmit_v1_configure
func configure() {
	answer := Answer{Error: "there is no plugin: call wadmit.Register from func init, since main never runs"}
	if Configure != nil {
		configured, answer = Configure(take(selectSettings()))
	}
	// A collection that was under way or due in the snapshot would be paid for by every request.
	runtime.GC()
	respond(answer)
}

//go:wasmexport wadmit_v1_admit
func admit() { respond(configured(wadmit{})) }
