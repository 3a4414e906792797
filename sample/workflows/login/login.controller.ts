import { Body, Controller, ForbiddenException, Get, Header, Headers, Post, Query, Res } from '@nestjs/common';
import { IsString } from 'class-validator';
import type { Response } from 'express';
import { Public } from '../auth/public.decorator.js';
import { publicOrigin } from '../config.js';
import { loginPage, signedInPage } from './login.page.js';
import { LoginService, SESSION_COOKIE } from './login.service.js';

class CredentialsDto {
  @IsString()
  email!: string;

  @IsString()
  password!: string;
}

@Controller('login')
@Public()
export class LoginController {
  constructor(private readonly login: LoginService) {}

  @Get()
  @Header('X-Frame-Options', 'DENY')
  form(): string {
    return loginPage();
  }

  @Post()
  async signIn(
    @Body() { email, password }: CredentialsDto,
    @Res() response: Response,
    @Query('returnTo') returnTo: unknown,
    @Headers('origin') sender?: string,
  ): Promise<void> {
    const origin = publicOrigin();
    // Otherwise another site could sign the browser in to an account of its choosing.
    if (sender !== undefined && sender !== origin) throw new ForbiddenException(`Sign in at ${origin}.`);

    const session = await this.login.signIn(email, password);
    if (!session) return void response.status(401).send(loginPage(email));

    const secure = origin.startsWith('https:');
    response.cookie(SESSION_COOKIE, session, { httpOnly: true, sameSite: 'lax', secure });
    // After the origin, a path cannot name another site, however many slashes it starts with.
    const hasPath = typeof returnTo === 'string' && returnTo.startsWith('/');
    if (hasPath) response.redirect(303, origin + returnTo);
    else response.status(200).send(signedInPage());
  }
}
