import type { ComponentChildren, JSX } from 'preact';
import { type Catalog, countOf, isWrite, type Item } from './catalog.js';
import { Link, List } from './parts.js';

const [FIRST, HEAVIEST] = [3, 5];

interface Check {
  title: string;
  advice: string;
  level: 'danger' | 'warning';
  test(item: Item): unknown;
  note(item: Item): string | undefined;
}

const placeOf = ({ route, internals }: Item): string | undefined =>
  route ? `${route.method} ${route.path}` : internals?.handler;

const CHECKS: Check[] = [
  {
    title: 'Open to strangers',
    advice:
      'No guard refuses a request without a credential. Set auth, unless middleware does the login or this is meant.',
    level: 'danger',
    test: ({ internals }) => internals?.stranger === 'admitted',
    note: placeOf,
  },
  {
    title: 'Writes without a guard',
    advice:
      'Whoever reaches the endpoint can call these. Add @UseGuards() or @McpPermissions(), or readOnlyHint to one that only reads.',
    level: 'danger',
    test: (item) => isWrite(item) && item.internals?.isUnguarded,
    note: placeOf,
  },
  {
    title: 'Perhaps open to strangers',
    advice:
      'A guard failed on a request without a credential, or wanted more of it. Try these without a token.',
    level: 'warning',
    test: ({ internals }) => internals?.stranger === 'unknown',
    note: placeOf,
  },
  {
    title: 'Generated descriptions',
    advice:
      'A model chooses a tool by its description. Write one in @ApiOperation({ summary }) or @McpTool().',
    level: 'warning',
    test: ({ route }) => route?.hasGeneratedDescription,
    note: ({ listing }) => listing.description,
  },
  {
    title: 'Open bodies',
    advice:
      'Nothing describes these arguments, so a model has to guess their fields. Type them with a DTO class.',
    level: 'warning',
    test: ({ route }) => route?.openArguments.length,
    note: (item) => `${item.route!.openArguments.join(' and ')} of ${placeOf(item)}`,
  },
];

interface CardProps {
  title: string;
  advice: string;
  level?: Check['level'];
  count?: number;
  children: ComponentChildren;
}

const Card = ({ title, advice, level, count, children }: CardProps): JSX.Element => (
  <section class={`card ${level ?? ''}`} aria-label={title}>
    <h2>
      {title} {count && <span class="count">{count.toLocaleString('en')}</span>}
    </h2>
    <p class="muted">{advice}</p>
    {children}
  </section>
);

function Totals({ catalog: { entries, list } }: { catalog: Catalog }): JSX.Element {
  const count = (kind: string): number => entries.filter((item) => item.kind === kind).length;
  const [tools, resources, prompts] = ['tool', 'resource', 'prompt'].map((kind) =>
    countOf(count(kind), kind),
  );
  return (
    <p class="lead">
      This caller may use {tools}, {resources} and {prompts}. A model's list has {countOf(list.tools, 'tool')}
      , at an estimated {countOf(list.tokens, 'token')}.
      {list.tools < count('tool') && ' It finds the others by search.'}
    </p>
  );
}

/** The first page: what deserves a look, most urgent first. */
export function Attention({ catalog }: { catalog: Catalog }): JSX.Element {
  const { entries, internals } = catalog;
  const findings = CHECKS.map((check) => ({
    check,
    items: entries.filter((item) => check.test(item)),
  })).filter(({ items }) => items.length > 0);
  const skipped = internals?.skipped ?? [];
  const heaviest = entries
    .filter(({ kind }) => kind === 'tool')
    .sort((one, other) => other.tokens - one.tokens)
    .slice(0, HEAVIEST);
  const cardsOf = (level: Check['level']): JSX.Element[] =>
    findings
      .filter(({ check }) => check.level === level)
      .map(({ check, items }) => (
        <Card title={check.title} advice={check.advice} level={check.level} count={items.length}>
          <List items={items} first={FIRST}>
            {(item) => (
              <div class="pair">
                <Link item={item} /> <span class="muted">{check.note(item)}</span>
              </div>
            )}
          </List>
        </Card>
      ));
  const isClean = findings.length + skipped.length === 0;

  return (
    <>
      <h1>{isClean ? 'Overview' : 'Needs attention'}</h1>
      <Totals catalog={catalog} />
      {!internals && (
        <p class="muted">
          Guards, handlers and skipped routes are hidden from this caller. In production they are for those
          who pass <code>explorer.guards</code>.
        </p>
      )}
      {internals && isClean && (
        <p class="card fine">
          Nothing needs attention: no tool here is open to strangers, each write has a guard, and no route was
          skipped.
        </p>
      )}
      {cardsOf('danger')}
      {skipped.length > 0 && (
        <Card
          title="Skipped routes"
          advice="These cannot be tools as they are."
          level="warning"
          count={skipped.length}
        >
          <List items={skipped} first={FIRST}>
            {({ method, path, handler, reason, fix }) => (
              <>
                <div class="pair">
                  <code>{`${method} ${path}`}</code> <span class="muted">{handler}</span>
                </div>
                <p>
                  {reason.replace(fix, '')} <strong>Fix:</strong> {fix}
                </p>
              </>
            )}
          </List>
        </Card>
      )}
      {cardsOf('warning')}
      {heaviest.length > 0 && (
        <Card
          title="Heaviest schemas"
          advice="Tokens that a tool takes in a list, estimated at four bytes each."
        >
          <List items={heaviest} first={HEAVIEST}>
            {(item) => (
              <div class="pair weight">
                <Link item={item} />
                <progress aria-hidden="true" value={item.tokens} max={heaviest[0]!.tokens} />
                <span class="muted">≈ {item.tokens.toLocaleString('en')}</span>
              </div>
            )}
          </List>
        </Card>
      )}
    </>
  );
}
