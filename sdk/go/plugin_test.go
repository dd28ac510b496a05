package wadmit_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"wadmit.dev/wadmit"
	"wadmit.dev/wadmit/wadmittest"
)

type Named = map[string]any

const job = `{"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "j", "namespace": "a"}}`

func returning(t *testing.T, c wadmittest.Case, err error) wadmittest.Outcome[Named] {
	return wadmittest.RunOnce(t, func(request *wadmit.Request, object *Named, _ *wadmit.NoSettings) error {
		request.Warn("careful")
		request.Audit("rule", "one")
		request.Logf(wadmit.LevelDebug, "%s %v", request.Operation, (*object)["kind"])
		(*object)["new"] = 1
		return err
	}, c)
}

func TestWhatIsReturnedDecides(t *testing.T) {
	create := wadmittest.Case{Object: job}
	allowed := returning(t, create, nil)
	equal(t, allowed.Patch, `[{"op":"add","path":"/new","value":1}]`)
	equal(t, allowed.Audit, map[string]string{"rule": "one"})
	denied := returning(t, create, fmt.Errorf("rule one: %w", wadmit.Denyf("no %s", "jobs")))
	equal(t, *denied.Denial, wadmit.Denial{Message: "rule one: no jobs", Code: 403})
	equal(t, denied.Warnings, []string{"careful"})
	equal(t, denied.Patch, "")
	failed := returning(t, create, errors.New("broken"))
	equal(t, []any{failed.Allowed, failed.Denial == nil, failed.Error}, []any{false, true, "broken"})
	equal(t, returning(t, create, errors.New("")).Error, "an error of type *errors.errorString with no message")
	equal(t, returning(t, wadmittest.Case{Object: "[]"}, nil).Error[:24], "cannot decode the object")
}

func TestEditsAreDiscardedWhereNothingIsStored(t *testing.T) {
	deleted := returning(t, wadmittest.Case{OldObject: job}, nil)
	equal(t, []any{deleted.Allowed, deleted.Patch, deleted.Logs}, []any{true, "", []string{"DELETE Job"}})
	equal(t, returning(t, wadmittest.Case{Object: job, Request: `{"operation": "CONNECT"}`}, nil).Patch, "")
}

func TestTheRequestSaysWhoAsksForWhat(t *testing.T) {
	admit := func(r *wadmit.Request, _ *struct{}, _ *wadmit.NoSettings) error {
		var old struct{ Size int }
		var manager string
		err := errors.Join(r.OldObject(&old), r.Get("/options/fieldManager", &manager), r.Get("/none", &manager))
		r.Warn(fmt.Sprintln(r.Operation, r.Kind, r.Resource, r.SubResource, r.Namespace, r.Name, r.UserInfo.Groups, r.DryRun, old, manager))
		return err
	}
	more := `{"subResource": "status", "dryRun": true, "userInfo": {"groups": ["g"]}, "options": {"fieldManager": "m"}}`
	outcome := wadmittest.Run(t, admit, wadmittest.Case{Object: job, OldObject: `{"size": 1}`, Request: more})
	equal(t, outcome.Warnings, []string{"UPDATE {batch v1 Job} {batch v1 jobs} status a j [g] true {1} m\n"})
}

type Settings struct {
	Team  string
	Rules []struct {
		Name string `json:"name"`
	} `json:"rules"`
	Free map[string]any `json:"free"`
}

func (s *Settings) Validate() error {
	if s.Team == "" {
		return errors.New("team is missing")
	}
	return nil
}

func (s *Settings) Needs() wadmit.Needs { return wadmit.Needs{Lookups: []string{s.Team}} }

func TestWrongSettingsAreNamed(t *testing.T) {
	admit := func(*wadmit.Request, *struct{}, *Settings) error { return nil }
	for settings, want := range map[string]string{
		`{"team": "a", "rules": null, "free": {"any": {"thing": 1}}}`: "<nil>",
		`{}`:          "team is missing",
		`{"team": 1}`: "Team: expected string, found number",
		`{"tema": "a", "rules": [{}, {"nmae": "b"}]}`: "tema: unknown key; rules[1].nmae: unknown key",
	} {
		equal(t, fmt.Sprint(wadmittest.Load(admit, settings)), want)
	}
	_, loaded := wadmit.Func[struct{}, Settings](admit).Configure([]byte(`{"team": "nodes"}`))
	equal[any](t, loaded.Needs, wadmit.Needs{Lookups: []string{"nodes"}})
}

type statusError struct{ ErrStatus struct{ Code int } }

func (statusError) Error() string { return "invalid" }

type Sized struct {
	Size int `json:"size"`
}

type Webhook struct{ Most int }

func (w *Webhook) Default(ctx context.Context, object *Sized) error {
	request, err := wadmit.RequestFromContext(ctx)
	switch {
	case err != nil:
		return err
	case object.Size < 0:
		return errors.New("negative")
	case object.Size == 0:
		return request.Lookup().Node("gone", object)
	}
	object.Size = min(object.Size, w.Most)
	return nil
}

func (w *Webhook) ValidateUpdate(_ context.Context, old, object *Sized) (wadmit.Warnings, error) {
	if object.Size++; object.Size <= old.Size {
		return wadmit.Warnings{"shrinks"}, fmt.Errorf("size: %w", statusError{struct{ Code int }{422}})
	}
	return nil, nil
}

func TestADefaultersErrorDeniesUnlessALookupFailed(t *testing.T) {
	run := func(c wadmittest.Case) wadmittest.Outcome[Sized] {
		c.Settings = Webhook{Most: 3}
		return wadmittest.Run(t, wadmit.Defaulter((*Webhook).Default), c)
	}
	equal(t, run(wadmittest.Case{Object: Sized{5}}).Object, Sized{3})
	equal(t, *run(wadmittest.Case{Object: Sized{-1}}).Denial, wadmit.Denial{Message: "negative", Code: 403})
	equal(t, run(wadmittest.Case{Object: Sized{0}}).Error[:8], "notFound")
	equal(t, run(wadmittest.Case{OldObject: Sized{-1}}).Allowed, true)
}

func TestAValidatorKeepsItsWarningsAndStatusAndNeverPatches(t *testing.T) {
	admit := wadmit.Validator(nil, (*Webhook).ValidateUpdate, nil)
	denied := wadmittest.Run(t, admit, wadmittest.Case{OldObject: Sized{2}, Object: Sized{1}})
	equal(t, []any{*denied.Denial, denied.Warnings}, []any{wadmit.Denial{Message: "size: invalid", Code: 422}, []string{"shrinks"}})
	for _, c := range []wadmittest.Case{{OldObject: Sized{1}, Object: Sized{2}}, {Object: Sized{1}}, {OldObject: Sized{1}}} {
		outcome := wadmittest.Run(t, admit, c)
		equal(t, []any{outcome.Allowed, outcome.Patch}, []any{true, ""})
	}
}

// fatal records the first failure of a test in place of ending it.
type fatal struct {
	testing.TB
	message string
}

func (f *fatal) Fatalf(format string, args ...any) { f.message = fmt.Sprintf(format, args...) }

func TestAPluginThatKeepsChangingItsOwnOutputFailsItsTest(t *testing.T) {
	test := &fatal{TB: t}
	grow := func(_ *wadmit.Request, object *Sized, _ *wadmit.NoSettings) error { object.Size++; return nil }
	wadmittest.Run(test, grow, wadmittest.Case{Object: Sized{1}})
	equal(t, test.message, `not idempotent: on its own output the plugin gave [{"op":"replace","path":"/size","value":3}]`)
}
