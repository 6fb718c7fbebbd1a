"""The documented Python API. A later release may add names and parameters, but must keep these."""

import inspect
import pkgutil
import subprocess
import sys
from annotationlib import Format, get_annotations

import pytest

from rulewright import bits, grow, life, ring, signals

# Relative to the package `rulewright`. Parameters after "*" are keyword-only.
SIGNATURES = [
    "InputError(cause)",
    "progress.shown()",
    "life.learn(rule, net, *, published, tied, steps, seed, device, out, minutes, force)",
    "life.load(model, device)",
    "life.prove(network, rule)",
    "life.run(start, generations, rule, threads)",
    "life.read(path, rule, *, grid, keep_grid)",
    "life.parse(text, rule, *, grid, keep_grid)",
    "life.write(path, pattern, scale)",
    "life.write_run(path, start, generations, every, scale, threads)",
    "life.soup_frames(rng, rule, count, size, edges)",
    "life.infer(frames, alive)",
    "life.step(cells, rule, edges)",
    "life.identify(start, generations)",
    "life.compare(rungs, rule, size, seed, device)",
    "life.Pattern.from_array(cells, rule)",
    "life.Pattern.to_array(box)",
    "life.Universe(pattern, threads)",
    "life.Universe.advance(generations)",
    "life.Rule.parse(text)",
    "life.LanguageModel.in_one_pass(cells)",
    "signals.learn(method, medium, *, steps, seed, device, out, minutes, force)",
    "signals.load(model, device)",
    "signals.Pair(start, medium, rule)",
    "signals.Pair.advance(ticks)",
    "signals.Pair.measures()",
    "signals.pulse(size, radius)",
    "signals.islands(size, seed)",
    "signals.Medium(radius, delay, expanding)",
    "signals.Field(start, medium, rule)",
    "signals.Field.advance(ticks)",
    "signals.roll_out(start, ticks, medium, rule)",
    "signals.fit(frames, most_radius, most_delay)",
    "signals.sweep(radii, delays, rule, out, force)",
    "signals.front_speed(medium, rule)",
    "ring.RingClassifier(steps, layout, half, minutes, seed, device)",
    "ring.RingClassifier.fit(X, y)",
    "ring.RingClassifier.score(X, y, sample_weight)",
    "ring.RingClassifier.predict(X)",
    "ring.RingClassifier.predict_proba(X)",
    "ring.read_data(source, framing)",
    "ring.learn(data, recipe, *, start, layout, half, fire_rate, alive_masking, seed, device, out, minutes, force)",
    "ring.load(model, device)",
    "ring.Recipe(steps, batch, rate, decay, soap, clip, limit, sobel, averaging, cross_entropy, "
    "class_probes, direction_probe, glimpses, shift, flip, pool)",
    "ring.classify(classifier, pictures, steps)",
    "ring.evaluate(classifier, labelled, steps, low_precision)",
    "ring.film(classifier, images, path, steps)",
    "grow.load(model, device)",
    "grow.learn(picture, *, size, steps, batch, seed, device, out, minutes, force)",
    "grow.GrowingAutomaton.grow(steps, seed)",
    "grow.score(organism, seed, lasting)",
    "grow.film(organism, path, seed)",
    "neural.learn(automaton, batches, loss, *, rollout, steps, batch, pool, learning_rate, seed, device, out, minutes)",
    "neural.learn_dynamics(frames, *, time_axis, history, boundary, steps_per_frame, steps, batch, seed, device, out)",
    "neural.learn_segmentation(images, masks, *, downscale, binary, steps, batch, seed, device, out, minutes, force)",
    "neural.load(model, device, *, automaton)",
    "neural.Forecaster.predict(frames, frame_count)",
    "neural.Segmenter.predict(image)",
    "neural.Automaton()",
    "neural.Automaton.forward(state, steps, keys, *, low_precision, engine)",
    "neural.Automaton.step(state, keys)",
    "neural.Design(channels, hidden, learned_perception, frozen, fire_rate, alive_channel, wrap, limit)",
    "bits.learn(net, recipe, *, start, seed, device, out, minutes, force)",
    "bits.load(model, device)",
    "bits.solve(table, *, seconds, megabytes, operations, without, seed)",
    "bits.Table.of(rows, width, names, lines)",
    "bits.solve_with_oracle(oracle, start, *, width, seconds, megabytes, operations, without, seed)",
    "bits.ask(table, questions, network)",
    "bits.look_up(table, questions)",
    "bits.read_table(path, width, base)",
    "bits.Formula.parse(text, width, names)",
    "bits.Formula.__call__()",
    "bits.Formula.python()",
    "bits.Formula.c()",
    "bits.Formula.smt()",
    "bits.recover(table, *, seconds, seed)",
    "bits.Messages.of(pairs, width, lines)",
    "bits.simplify(expression, width, *, seconds, syntax, seed)",
    "bits.solve_sygus(task, *, seconds, megabytes, seed)",
    "bits.read_sygus(path)",
    "bits.evaluate(network, holdout)",
    "bits.score_rules(network, rules, width, examples, questions, seed)",
    "studio.export(model, path, force)",
    "studio.export_results(folder, force)",
    "studio.Studio(models, data, port)",
    "studio.Studio.run()",
    "experiments.catalogue()",
    "experiments.reproduce(name, out, force)",
]

ATTRIBUTES = [
    (life.TrainingResult, ["network"]),
    (life.Proof, ["rule", "exact"]),
    (life.Pattern, ["population"]),
    (life.Inference, ["rule"]),
    (signals.FieldStatistics, ["active"]),
    (signals.Field, ["values"]),
    (signals.Fit, ["medium", "rule", "rivals"]),
    (ring.TrainingResult, ["classifier"]),
    (grow.TrainingResult, ["organism"]),
    (bits.Solution, ["found", "formula"]),
    (bits.Answers, ["values", "confidence"]),
]


def parse_signature(signature):
    """Return the qualified name, the positional parameter names and the keyword-only parameter names."""
    name, _, parameter_list = signature.removesuffix(")").partition("(")
    positional, _, keyword_only = parameter_list.replace(",", " ").partition("*")
    return name, positional.split(), keyword_only.split()


def list_attribute_names(owner):
    """Return the names of a class's methods, properties and annotated fields, including inherited ones."""
    field_names = [name for base in owner.__mro__ for name in get_annotations(base, format=Format.STRING)]
    return [*dir(owner), *field_names]


@pytest.mark.parametrize("signature", SIGNATURES, ids=lambda signature: signature.partition("(")[0])
def test_callable_accepts_released_parameters(signature):
    name, expected_positional, expected_keyword_only = parse_signature(signature)
    function = pkgutil.resolve_name(f"rulewright.{name}")
    parameters = inspect.signature(function, annotation_format=Format.STRING).parameters
    positional = [
        parameter.name
        for parameter in parameters.values()
        if parameter.kind == parameter.POSITIONAL_OR_KEYWORD and parameter.name != "self"
    ]
    assert positional[: len(expected_positional)] == expected_positional
    assert set(expected_keyword_only) <= parameters.keys()


@pytest.mark.parametrize(("owner", "expected_names"), ATTRIBUTES)
def test_class_has_released_attributes(owner, expected_names):
    assert set(expected_names) <= set(list_attribute_names(owner))


def test_progress_is_available_after_importing_only_the_package():
    script = "import rulewright\nwith rulewright.progress.shown(): pass"
    subprocess.run([sys.executable, "-c", script], check=True)
