// Package wadmit is for writing Kubernetes admission plugins that the wadmit host runs.
//
// A plugin is one function that edits a struct:
//
//	type Settings struct {
//		Team string `json:"team"`
//	}
//
//	func admit(request *wadmit.Request, pod *corev1.Pod, settings *Settings) error {
//		metav1.SetMetaDataLabel(&pod.ObjectMeta, "team", settings.Team)
//		return nil
//	}
//
//	func init() { wadmit.Register(admit) }
//
//	func main() {}
//
// Only what the function changes is patched. Fields that the struct lacks stay as they are, and
// the zero values that it would add never appear. Package wadmittest runs a plugin under go test.
package wadmit

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"wadmit.dev/wadmit/internal/abi"
	"wadmit.dev/wadmit/internal/patch"
	"wadmit.dev/wadmit/internal/text"
)

// Func is a plugin for objects of type T, with settings of type S.
//
// Returning nil admits the object with its edits. Returning a [Denial] refuses it. Any other error,
// or a panic, is a failure: the host logs it and follows the plugin's onFailure.
//
// On DELETE the object is the one being deleted. On DELETE and CONNECT edits are discarded.
type Func[T, S any] func(request *Request, object *T, settings *S) error

// Register makes admit the module's plugin. Call it once, from func init.
func Register[T, S any](admit Func[T, S]) {
	if abi.Configure != nil {
		panic("wadmit.Register was called twice, but a module holds one plugin")
	}
	abi.Configure = admit.Configure
}

// Denial is the error that refuses a request. It may be wrapped.
type Denial struct {
	// Message is for whoever sent the request.
	Message string
	// Code is the HTTP status. The default is 403.
	Code int
}

func (d *Denial) Error() string { return d.Message }

// Deny refuses the request with this message. Edits are discarded.
func Deny(message string) error { return &Denial{Message: message} }

// Denyf is [Deny] with the formatting of [fmt.Sprintf].
func Denyf(format string, args ...any) error { return Deny(fmt.Sprintf(format, args...)) }

// Configure loads the plugin. It is exported for package wadmittest.
func (admit Func[T, S]) Configure(encoded []byte) (abi.Admit, abi.Answer) {
	settings, loaded := new(S), abi.Answer{}
	if err := decodeSettings(encoded, settings); err != nil {
		return nil, failure(err)
	}
	if needy, ok := any(settings).(interface{ Needs() Needs }); ok {
		loaded.Needs = needy.Needs()
	}
	// encoding/json studies a type when it first meets it. Done now, that is part of the snapshot.
	for _, value := range []any{new(T), new(Request), new(Query), new(abi.Answer)} {
		_, _ = json.Marshal(value)
	}
	return func(host abi.Host) abi.Answer { return admit.answer(host, settings) }, loaded
}

func (admit Func[T, S]) answer(host abi.Host, settings *S) abi.Answer {
	request, err := newRequest(host)
	if err != nil {
		return failure(err)
	}
	answer := abi.Answer{Allowed: true}
	answer.Patch, err = admit.edit(request, settings)
	if denial := (*Denial)(nil); errors.As(err, &denial) {
		answer = abi.Answer{Message: err.Error(), Code: denial.Code}
	} else if err != nil {
		return failure(err)
	}
	answer.Warnings, answer.AuditAnnotations = request.warnings, request.audit
	return answer
}

func (admit Func[T, S]) edit(request *Request, settings *S) ([]abi.Operation, error) {
	stored, object := request.host.Request(request.subject()), new(T)
	if err := decode("the object", stored, object); err != nil {
		return nil, err
	}
	if request.Operation != Create && request.Operation != Update {
		return nil, admit(request, object, settings)
	}
	before, err := json.Marshal(object)
	if err != nil {
		return nil, err
	}
	if err := admit(request, object, settings); err != nil {
		return nil, err
	}
	after, err := json.Marshal(object)
	if err != nil {
		return nil, err
	}
	return patch.Make(reflect.TypeFor[T](), text.JSON(stored), text.JSON(before), text.JSON(after))
}

func failure(err error) abi.Answer {
	if err.Error() == "" {
		return abi.Answer{Error: fmt.Sprintf("an error of type %T with no message", err)}
	}
	return abi.Answer{Error: err.Error()}
}

// decode leaves into as it is if there is no value.
func decode(what string, encoded []byte, into any) error {
	if encoded == nil {
		return nil
	}
	if err := json.Unmarshal(encoded, into); err != nil {
		return fmt.Errorf("cannot decode %s: %w", what, err)
	}
	return nil
}
