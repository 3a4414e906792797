/**
 * The view of search_cars. It speaks the MCP Apps messages itself, so it needs no build step. A larger view would
 * bundle the `App` class of @modelcontextprotocol/ext-apps.
 */
export const CARS_TABLE = /* HTML */ `<!doctype html>
  <html lang="en">
    <meta charset="utf-8" />
    <title>Cars in stock</title>
    <style>
      body {
        margin: 0;
        padding: 8px;
        font:
          14px/1.5 system-ui,
          sans-serif;
      }
      table {
        width: 100%;
        border-collapse: collapse;
      }
      th,
      td {
        padding: 6px 8px;
        border-bottom: 1px solid #8884;
        text-align: left;
      }
      button {
        font: inherit;
        cursor: pointer;
      }
      th button {
        padding: 0;
        border: 0;
        background: none;
        text-transform: capitalize;
      }
      [aria-sort='ascending']::after {
        content: ' ▲';
      }
      [aria-sort='descending']::after {
        content: ' ▼';
      }
    </style>
    <table>
      <thead>
        <tr></tr>
      </thead>
      <tbody></tbody>
    </table>
    <p role="status">Waiting for the cars…</p>
    <script>
      const COLUMNS = ['brand', 'model', 'year', 'fuel', 'price'];
      const euros = new Intl.NumberFormat('en', {
        style: 'currency',
        currency: 'EUR',
        maximumFractionDigits: 0,
      });
      const say = (text) => (document.querySelector('p').textContent = text);
      let cars = [];
      let order = { column: 'price', sign: 1 };

      const waiting = new Map();
      let lastId = 0;
      const post = (message) => parent.postMessage({ jsonrpc: '2.0', ...message }, '*');
      const request = (method, params) =>
        new Promise((resolve) => {
          waiting.set(++lastId, resolve);
          post({ id: lastId, method, params });
        });

      // Strings are appended as text, so a car's name can never be markup.
      function element(tag, children, properties) {
        const made = Object.assign(document.createElement(tag), properties);
        made.append(...children);
        return made;
      }

      // The host makes the call with the person's credential, and the server checks car:write.
      async function discount(car, button) {
        button.disabled = true;
        const { result, error } = await request('tools/call', {
          name: 'discount_car',
          arguments: { id: car.id, percent: 5 },
        });
        button.disabled = false;
        if (error || result.isError) return say(error?.message ?? result.content[0].text);
        Object.assign(car, result.structuredContent);
        say('The ' + car.model + ' now costs ' + euros.format(car.price) + '.');
        render();
      }

      function rowOf(car) {
        const button = element('button', ['5% off'], { onclick: () => discount(car, button) });
        const cells = COLUMNS.map((column) => (column === 'price' ? euros.format(car.price) : car[column]));
        return element(
          'tr',
          [...cells, button].map((cell) => element('td', [cell])),
        );
      }

      const headers = COLUMNS.map((column) => {
        const onclick = () => {
          order = { column, sign: order.column === column ? -order.sign : 1 };
          render();
        };
        return element('th', [element('button', [column], { onclick })], { scope: 'col' });
      });
      document.querySelector('tr').append(...headers, element('th', ['Discount']));

      function render() {
        const { column, sign } = order;
        const { compare } = new Intl.Collator('en', { numeric: true });
        cars.sort((a, b) => sign * compare(a[column], b[column]));
        document.querySelector('tbody').replaceChildren(...cars.map(rowOf));
        headers.forEach((header, at) => {
          header.ariaSort = COLUMNS[at] !== column ? null : sign > 0 ? 'ascending' : 'descending';
        });
      }

      function showResult({ isError, content, structuredContent }) {
        cars = isError ? [] : structuredContent.items;
        say(isError ? content[0].text : cars.length + ' in stock.');
        render();
      }

      function applyTheme({ theme } = {}) {
        if (theme) document.documentElement.style.colorScheme = theme;
      }

      addEventListener('message', ({ source, data }) => {
        if (source !== parent) return;
        if (data.method === 'ui/notifications/tool-result') showResult(data.params);
        else if (data.method === 'ui/notifications/host-context-changed') applyTheme(data.params);
        else if (data.method === 'ping' || data.method === 'ui/resource-teardown')
          post({ id: data.id, result: {} });
        else if (!data.method) waiting.get(data.id)?.(data);
      });

      const appInfo = { name: 'cars-table', version: '1.0.0' };
      request('ui/initialize', { protocolVersion: '2026-01-26', appInfo, appCapabilities: {} }).then(
        ({ result }) => {
          applyTheme(result.hostContext);
          post({ method: 'ui/notifications/initialized' });
          new ResizeObserver(() =>
            post({ method: 'ui/notifications/size-changed', params: { height: document.body.offsetHeight } }),
          ).observe(document.body);
        },
      );
    </script>
  </html>`;
