package wadmit

import (
	"context"
	"encoding/json"
	"errors"
)

// Warnings stands in for controller-runtime's admission.Warnings.
type Warnings = []string

type requestKey struct{}

// RequestFromContext gives the request inside a [Defaulter] or a [Validator].
func RequestFromContext(ctx context.Context) (*Request, error) {
	if request, ok := ctx.Value(requestKey{}).(*Request); ok {
		return request, nil
	}
	return nil, errors.New("the context holds no request")
}

// Defaulter makes a plugin of a controller-runtime defaulter, whose receiver becomes the settings:
//
//	wadmit.Register(wadmit.Defaulter((*PodDefaulter).Default))
//
// As in controller-runtime, an error denies the request and a DELETE is passed over. A lookup's
// error is a failure all the same, since it says nothing about the object.
func Defaulter[T, S any](fill func(*S, context.Context, *T) error) Func[T, S] {
	return func(request *Request, object *T, settings *S) error {
		if request.Operation == Delete {
			return nil
		}
		return asDenial(fill(settings, request.context(), object))
	}
}

// Validator makes a plugin of a controller-runtime validator, as [Defaulter] does. A method that
// is nil allows. The methods get a copy of the object, so a validator never patches.
//
//	wadmit.Register(wadmit.Validator((*V).ValidateCreate, (*V).ValidateUpdate, nil))
func Validator[T, S any, W ~[]string](
	onCreate func(*S, context.Context, *T) (W, error),
	onUpdate func(settings *S, ctx context.Context, old, new *T) (W, error),
	onDelete func(*S, context.Context, *T) (W, error),
) Func[struct{}, S] {
	return func(request *Request, _ *struct{}, settings *S) error {
		var warnings W
		old, object := new(T), new(T)
		err := errors.Join(request.OldObject(old), request.Get("/object", object))
		switch {
		case err != nil:
			return err
		case request.Operation == Create && onCreate != nil:
			warnings, err = onCreate(settings, request.context(), object)
		case request.Operation == Update && onUpdate != nil:
			warnings, err = onUpdate(settings, request.context(), old, object)
		case request.Operation == Delete && onDelete != nil:
			warnings, err = onDelete(settings, request.context(), old)
		}
		request.Warn(warnings...)
		return asDenial(err)
	}
}

func (r *Request) context() context.Context {
	return context.WithValue(context.Background(), requestKey{}, r)
}

func asDenial(err error) error {
	if err == nil || errors.As(err, new(Miss)) || errors.As(err, new(*Denial)) {
		return err
	}
	// This is the shape of apimachinery's StatusError, which cannot be imported here.
	var status struct{ ErrStatus struct{ Code int } }
	for cause := err; cause != nil && status.ErrStatus.Code == 0; cause = errors.Unwrap(cause) {
		encoded, _ := json.Marshal(cause)
		_ = json.Unmarshal(encoded, &status)
	}
	return &Denial{Message: err.Error(), Code: status.ErrStatus.Code}
}
