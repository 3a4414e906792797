import { Body, Controller, Get, Header, Post, Req, Res, UseFilters, UseGuards } from '@nestjs/common';
import { ThrottlerGuard } from '@nestjs/throttler';
import { IsString } from 'class-validator';
import type { CookieOptions, Request, Response } from 'express';
import { Public } from '../auth/public.decorator.js';
import { publicOrigin } from '../../address.js';
import { LoginFilter } from './login.filter.js';
import { loginPage, signedInPage } from './login.page.js';
import { LoginService, SESSION_COOKIE } from './login.service.js';
import { loginUrl, returnUrl } from './return-to.js';
import { SameOriginGuard } from './same-origin.guard.js';

const FAILED_COOKIE = 'workflows_failed_login';

const cookieOptions = (): CookieOptions => ({
  httpOnly: true,
  sameSite: 'lax',
  secure: publicOrigin().startsWith('https:'),
});

class CredentialsDto {
  @IsString()
  email!: string;

  @IsString()
  password!: string;
}

@Controller('login')
@Public()
@UseFilters(LoginFilter)
export class LoginController {
  constructor(private readonly login: LoginService) {}

  /** A signed-in person is not sent straight on, since "Not you?" on the consent screen leads here. */
  @Get()
  @Header('X-Frame-Options', 'DENY')
  @Header('Cache-Control', 'no-store')
  async show(@Req() request: Request, @Res() response: Response): Promise<void> {
    // A cookie set at localhost would not be sent to 127.0.0.1. A proxy's Host header is left alone.
    if (request.hostname === 'localhost' && new URL(publicOrigin()).hostname === '127.0.0.1') {
      return response.redirect(303, loginUrl(request));
    }
    const userId = await this.login.signedInUserId(request);
    const caller = userId && (await this.login.callerOf(userId));
    response.clearCookie(FAILED_COOKIE);
    response.send(
      caller
        ? signedInPage(caller.email, loginUrl(request, '/sign-out'), returnUrl(request))
        : loginPage(loginUrl(request), request.cookies[FAILED_COOKIE]),
    );
  }

  /** A wrong password redirects too, so that Back and Reload never send the form again. */
  @Post()
  @UseGuards(SameOriginGuard, ThrottlerGuard)
  async signIn(
    @Body() { email, password }: CredentialsDto,
    @Req() request: Request,
    @Res() response: Response,
  ): Promise<void> {
    const session = await this.login.signIn(email, password);
    if (session) response.cookie(SESSION_COOKIE, session, cookieOptions());
    else response.cookie(FAILED_COOKIE, email, cookieOptions());
    response.redirect(303, (session && returnUrl(request)) || loginUrl(request));
  }

  @Post('sign-out')
  @UseGuards(SameOriginGuard)
  signOut(@Req() request: Request, @Res() response: Response): void {
    response.clearCookie(SESSION_COOKIE).redirect(303, loginUrl(request));
  }
}
