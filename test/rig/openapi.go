package rig

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"

	"github.com/seckill-go/seckill/openapi"
)

// Spec is the OpenAPI file, made stricter: a field that it does not name is an error.
var Spec = loadSpec()

// specPaths finds the path of Spec that a request is for.
var specPaths = http.NewServeMux()

func loadSpec() *openapi3.T {
	spec, err := openapi3.NewLoader().LoadFromData(openapi.YAML)
	if err == nil {
		err = spec.Validate(context.Background())
	}
	if err != nil {
		panic(err)
	}
	for _, schema := range spec.Components.Schemas {
		if open := &schema.Value.AdditionalProperties; len(schema.Value.Properties) > 0 && open.Has == nil {
			open.Has = new(false)
		}
	}
	for path := range spec.Paths.Map() {
		specPaths.Handle(path, http.NotFoundHandler())
	}
	openapi3filter.RegisterBodyDecoder("text/csv", openapi3filter.PlainBodyDecoder)
	return spec
}

// validated has a key for each kind of answer that an instance has given.
var validated sync.Map

// checkAgainstSpec validates an instance's first answer of each route, status
// and code. Tests send crowds, and validating all of those would take minutes.
func (in *Instance) checkAgainstSpec(request *http.Request, body string, answer Answer) {
	if answer.Code == "route_not_found" || answer.Code == "method_not_allowed" ||
		request.Method == http.MethodOptions || request.Method == http.MethodHead {
		return
	}
	type kind struct {
		in                 *Instance
		method, path, code string
		status             int
	}
	_, path := specPaths.Handler(request)
	if path == "" && !strings.Contains(request.URL.Path, "/v1/") {
		return // a page, a profile or the metrics
	}
	if _, done := validated.LoadOrStore(kind{in, request.Method, path, answer.Code, answer.Status}, true); done {
		return
	}
	if err := Validate(request, body, answer); err != nil {
		in.t.Errorf("%s %s, answered with %s, is not as openapi.yaml says: %v",
			request.Method, request.URL.Path, answer, err)
	}
}

// Validate checks an answer against Spec and, if it is a success, the request's body too.
func Validate(request *http.Request, body string, answer Answer) error {
	_, path := specPaths.Handler(request)
	item := Spec.Paths.Value(path)
	if item == nil || item.GetOperation(request.Method) == nil {
		return errors.New("there is no such operation")
	}
	route := &routers.Route{
		Spec: Spec, Path: path, PathItem: item, Method: request.Method, Operation: item.GetOperation(request.Method),
	}
	asked := &openapi3filter.RequestValidationInput{
		Request: request.Clone(context.Background()),
		Route:   route, Options: &openapi3filter.Options{SkipSettingDefaults: true},
	}
	if schema := route.Operation.RequestBody; schema != nil && answer.Status < http.StatusMultipleChoices {
		asked.Request.Body = io.NopCloser(strings.NewReader(strings.TrimSpace(strings.TrimPrefix(body, "\uFEFF"))))
		asked.Request.Header.Set("Content-Type", "application/json")
		if err := openapi3filter.ValidateRequestBody(context.Background(), asked, schema.Value); err != nil {
			return fmt.Errorf("the request: %w", err)
		}
	}
	return openapi3filter.ValidateResponse(context.Background(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: asked, Status: answer.Status, Header: answer.Header,
		Body:    io.NopCloser(strings.NewReader(answer.Body)),
		Options: &openapi3filter.Options{IncludeResponseStatus: true},
	})
}
