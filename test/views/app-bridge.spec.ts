import { join } from 'node:path';
import type { INestApplication } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { buildSync } from 'esbuild';
import { AppModule } from '../../sample/cars/app.module.js';
import { AuthService } from '../../sample/cars/auth/auth.service.js';
import { Fuel } from '../../sample/cars/cars/cars.dto.js';
import { CarsService } from '../../sample/cars/cars/cars.service.js';
import { describeWithBrowser } from '../oauth/support/browser.js';

describeWithBrowser("the cars sample's table, under the official AppBridge", (newPage) => {
  const host = buildSync({ entryPoints: [join(__dirname, 'host.mjs')], bundle: true, write: false })
    .outputFiles[0]!.text;
  let app: INestApplication;

  beforeEach(async () => {
    app = await NestFactory.create(AppModule, {
      logger: false,
      abortOnError: false,
      forceCloseConnections: true,
    });
    app.use('/host', (_request: any, response: any) => response.send('<!doctype html><body>'));
    await app.listen(0, '127.0.0.1');
  });
  afterEach(() => app.close());

  async function showTable(user: string) {
    const page = await newPage();
    await page.goto(`${await app.getUrl()}/host`);
    await page.addScriptTag({ content: host });
    await page.evaluate(
      (token) => (globalThis as any).showTool('search_cars', token),
      app.get(AuthService).tokenFor(user),
    );
    const view = page.frameLocator('iframe');
    await view.getByText('in stock.').waitFor();
    return view;
  }
  const fiatPrice = () => app.get(CarsService).getCar({ id: 4 }).price;

  it('shows cars as text, sorts them, and lets the manager discount one', async () => {
    const car = { brand: 'Saab', model: '<b>900</b>', year: 1993, fuel: Fuel.Petrol, price: 99_000 };
    app.get(CarsService).addCar(car, { id: 'manager' } as any);
    const view = await showTable('manager');
    const models = () => view.locator('td:nth-child(2)').allTextContents();
    expect(await models()).toEqual(['500', 'Yaris', 'V60', 'XC40', '<b>900</b>']);

    await view.getByRole('button', { name: 'year' }).click();
    expect(await models()).toEqual(['<b>900</b>', '500', 'V60', 'Yaris', 'XC40']);
    await view.getByRole('button', { name: 'year' }).click();
    expect(await models()).toEqual(['XC40', 'Yaris', 'V60', '500', '<b>900</b>']);

    await view.getByRole('row', { name: 'Fiat' }).getByRole('button').click();
    await view.getByRole('cell', { name: '€7,505' }).waitFor();
    expect(fiatPrice()).toBe(7505);
  });

  it("shows the viewer the server's refusal, and reaches the server only through the host", async () => {
    const view = await showTable('viewer');
    await view.getByRole('row', { name: 'Fiat' }).getByRole('button').click();
    await view.getByText('Token lacks required scope: car:write.').waitFor();
    expect(fiatPrice()).toBe(7900);

    const sent = (_body: unknown, url: string) =>
      fetch(url, { mode: 'no-cors' }).then(
        () => 'sent',
        () => 'blocked',
      );
    expect(await view.locator('body').evaluate(sent, `${await app.getUrl()}/host`)).toBe('blocked');
  });
});
